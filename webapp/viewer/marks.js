// What is drawn on one pane: boxes and points, and its measurements. A page gets them in the image's own pixels, from
// its top left corner, as annotation/campaigns/marks.py reads them.
import { addLine, cardiothoracic, eraseMeasurements, lengthOf, linesOn, removeLine } from "./measurements.js";

const SVG = "http://www.w3.org/2000/svg";
const LEAST_DRAG = 4;

const rounded = (value, digits = 1) => Number(value.toFixed(digits));

export class Marks {
  #pane;
  #layer = document.createElementNS(SVG, "svg");
  #shapes = [];
  #given = [];
  #names = {};
  /** For taking back: the shapes and lines, in the order in which they were drawn. */
  #history = new Set();

  constructor(pane) {
    this.#pane = pane;
    this.#layer.classList.add("viewer-marks");
    this.#layer.ariaHidden = true;
    pane.element.after(this.#layer);
    pane.element.addEventListener("pointerdown", (event) => this.#draw(event), { signal: pane.signal });
  }

  get all() {
    const { element, image, box } = this.#pane;
    const about = { image: Number(box.dataset.image), size: [image.columns, image.rows] };
    const ends = ({ handles }) => handles.points.map((point) => this.#toPixels(point));
    const lines = linesOn(element);
    const widths = cardiothoracic(element);
    for (const line of lines) this.#history.add(line);
    const unit = image.spacing ? "mm" : "px";
    const lengths = lines.filter(({ metadata }) => metadata.toolName === "Length");
    return [
      ...this.#shapes.map(({ kind, points, finding }) => ({ kind, ...about, points, finding })),
      ...lengths.map(({ data }) => ({ kind: "length", ...about, points: ends(data), value: rounded(lengthOf(data)), unit })),
      ...(widths
        ? [{ kind: "ratio", ...about, points: [widths.heartLine, widths.thoraxLine].flatMap(ends), value: rounded(widths.heart / widths.thorax, 3) }]
        : []),
    ];
  }

  /** `given` are other people's, which cannot be changed. `names` say what each finding is called. */
  show(own, given, names) {
    const here = (marks) => marks.filter(({ image }) => image === Number(this.#pane.box.dataset.image));
    const isShape = ({ kind }) => kind === "box" || kind === "point";
    const [shapes, lines] = [here(own).filter(isShape), here(own).filter((mark) => !isShape(mark))];
    [this.#given, this.#names] = [here(given), names];
    this.#shapes = shapes.map((mark) => Object.assign(this.#shapes.find(({ points }) => `${points}` === `${mark.points}`) ?? {}, mark));
    const places = (marks) => String(marks.map(({ points }) => points));
    if (places(lines) !== places(this.all.filter((mark) => !isShape(mark)))) {
      eraseMeasurements(this.#pane.element);
      for (const { kind, points } of lines) {
        const world = points.map((point) => this.#toWorld(point));
        for (let at = 0; at < world.length; at += 2) addLine(this.#pane, kind, world.slice(at, at + 2));
      }
    }
    this.#pane.viewport.render();
  }

  erase() {
    this.#shapes = [];
    eraseMeasurements(this.#pane.element);
  }

  /** Whether there was something left to take back. */
  takeBack() {
    const there = [...this.#shapes, ...linesOn(this.#pane.element)];
    const last = [...this.#history].findLast((each) => there.includes(each));
    if (last?.annotationUID) removeLine(last);
    this.#shapes = this.#shapes.filter((shape) => shape !== last);
    this.#pane.viewport.render();
    return Boolean(last);
  }

  /** Wherever the camera has put the image. */
  place() {
    this.#layer.replaceChildren(...this.#given.flatMap((mark) => this.#figure(mark, "given")), ...this.#shapes.flatMap((mark) => this.#figure(mark, "own")));
  }

  #figure({ kind, points, finding, value, unit }, whose) {
    const [[x, y], [otherX, otherY] = [x, y], ...rest] = points.map((point) => this.#pane.viewport.worldToCanvas(this.#toWorld(point)));
    const outlines = {
      box: `M${x} ${y}H${otherX}V${otherY}H${x}z`,
      point: `M${x - 7} ${y}a7 7 0 1 0 14 0a7 7 0 1 0 -14 0M${x} ${y}h0.1`,
    };
    const [path, label] = ["path", "text"].map((tag) => document.createElementNS(SVG, tag));
    path.setAttribute("d", outlines[kind] ?? `M${x} ${y}L${otherX} ${otherY}${rest.length ? `M${rest[0]}L${rest[1]}` : ""}`);
    label.setAttribute("x", Math.min(x, otherX));
    label.setAttribute("y", Math.min(y, otherY) - 10);
    label.textContent = this.#names[finding] ?? (value ? `${value} ${unit || "CTR"}` : "");
    for (const each of [path, label]) each.classList.add(whose);
    return [path, label];
  }

  #draw(start) {
    const { tool: kind, camera, element, viewport, image } = this.#pane;
    if (!camera || !["box", "point"].includes(kind) || start.button || start.shiftKey) return;
    const pixelAt = ({ clientX, clientY }) => {
      const { left, top } = element.getBoundingClientRect();
      const pixel = this.#toPixels(viewport.canvasToWorld([clientX - left, clientY - top]));
      return pixel.map((at, axis) => Math.min(Math.max(at, 0), [image.columns, image.rows][axis]));
    };
    const first = pixelAt(start);
    const shape = { kind, points: [first], finding: "" };
    const dragging = new AbortController();
    const follow = (event) => {
      const corner = (pick) => pixelAt(event).map((at, axis) => pick(at, first[axis]));
      if (kind === "box") shape.points = [corner(Math.min), corner(Math.max)];
      this.place();
    };
    const finish = (event) => {
      dragging.abort();
      const dragged = Math.min(Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY));
      this.#shapes = this.#shapes.filter((each) => each !== shape);
      if (kind === "point" || dragged >= LEAST_DRAG) this.#shapes.push(shape);
      this.#history.add(shape);
      follow(event);
    };
    this.#shapes.push(shape);
    addEventListener("pointermove", follow, { signal: dragging.signal });
    addEventListener("pointerup", finish, { signal: dragging.signal, capture: true });
    follow(start);
  }

  /** Cornerstone puts a pixel's centre at its index. */
  #toPixels(world) {
    return this.#pane.viewport.getImageData().spacing.slice(0, 2).map((step, axis) => rounded(world[axis] / step + 0.5));
  }

  #toWorld(pixel) {
    const { spacing } = this.#pane.viewport.getImageData();
    return [...pixel.map((at, axis) => (at - 0.5) * spacing[axis]), 0];
  }
}
