// A detector's heat maps over one pane. Each is a square grid of bytes, stretched over the whole image.

const SIDE = 400;
const MOST_OPACITY = 0.5;

export class HeatMaps {
  #pane;
  #maps;
  #canvas = document.createElement("canvas");
  #shown = -1;

  constructor(pane) {
    this.#pane = pane;
    this.#maps = [...pane.box.querySelectorAll("template[data-heat-map]")];
    Object.assign(this.#canvas, { width: SIDE, height: SIDE, className: "viewer-heat", ariaHidden: true });
  }

  get any() {
    return this.#maps.length > 0;
  }

  /** What the map on the screen is of, if there is one. */
  get caption() {
    return this.#maps[this.#shown]?.content.textContent;
  }

  /** After the last comes the bare image. */
  next() {
    const map = this.#maps[++this.#shown];
    if (!map) return this.hide();
    paint(this.#canvas, atob(map.dataset.heatMap));
    this.#pane.element.after(this.#canvas);
    this.place();
  }

  hide() {
    this.#shown = -1;
    this.#canvas.remove();
  }

  /** Pins three of its corners to the image's, wherever the camera has put those. */
  place() {
    if (this.#shown < 0) return;
    const { camera, viewport } = this.#pane;
    const corner = (...sides) => viewport.worldToCanvas([...sides.map((side, axis) => camera.middle[axis] + side * camera.size[axis]), 0]);
    const [origin, ...ends] = [corner(-0.5, -0.5), corner(0.5, -0.5), corner(-0.5, 0.5)];
    const steps = ends.flatMap((end) => end.map((at, axis) => (at - origin[axis]) / SIDE));
    this.#canvas.style.transform = `matrix(${[...steps, ...origin]})`;
  }
}

/** Smoothed first and coloured after, from clear through red to yellow. */
function paint(canvas, cells) {
  const count = Math.sqrt(cells.length);
  const grid = new OffscreenCanvas(count, count);
  const greys = Uint8ClampedArray.from({ length: 4 * cells.length }, (_, at) => (at % 4 === 3 ? 255 : cells.charCodeAt(at >> 2)));
  grid.getContext("2d").putImageData(new ImageData(greys, count), 0, 0);

  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(grid, 0, 0, SIDE, SIDE);
  const picture = context.getImageData(0, 0, SIDE, SIDE);
  for (let at = 0; at < picture.data.length; at += 4) {
    const heat = picture.data[at] / 255;
    picture.data.set([255, 210 * heat ** 3, 0, 255 * MOST_OPACITY * heat ** 1.5], at);
  }
  context.putImageData(picture, 0, 0);
}
