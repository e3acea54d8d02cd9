// One image on the screen: its viewport, its mouse tools and the text in its corners.
import { cache, Enums, imageLoader } from "@cornerstonejs/core";
import { cancelActiveManipulations, Enums as ToolEnums, ToolGroupManager } from "@cornerstonejs/tools";
import { Camera } from "./camera.js";
import { TOOLS } from "./engine.js";
import { HeatMaps } from "./heat.js";
import { Marks } from "./marks.js";
import { cardiothoracic, lengthLabel, ratioLabel } from "./measurements.js";
import { fetchImage } from "./pixels.js";
import { presetWindow } from "./presets.js";

const { MouseBindings: Button, KeyboardBindings: Key } = ToolEnums;
const STANDING_BINDINGS = {
  pan: [{ mouseButton: Button.Auxiliary }, { mouseButton: Button.Primary, modifierKey: Key.Shift }],
  zoom: [{ mouseButton: Button.Secondary }, { numTouchPoints: 2 }],
};
const LABELS = { length: lengthLabel, ratio: ratioLabel };
const WHEEL_PIXELS_PER_DOUBLING = 500;

let panesMade = 0;

export class Pane {
  id = `pane:${panesMade++}`;
  tool = "window";
  /** Set once the image is shown. */
  camera;
  #preset;

  constructor(box, signal) {
    this.box = box;
    this.element = box.querySelector(".viewer-image");
    this.signal = signal;
    this.heatMaps = new HeatMaps(this);
    this.marks = new Marks(this);
  }

  async load(engine) {
    this.say("Loading…");
    try {
      const image = await fetchImage(this.box.dataset.url, this.signal);
      if (!this.signal.aborted) await this.#show(image, engine);
    } catch (error) {
      if (!this.signal.aborted) this.say(error.message, { retry: true });
    }
  }

  say(message, { retry = false } = {}) {
    this.box.querySelector(".viewer-message").hidden = !message;
    this.box.querySelector(".viewer-message span").textContent = message;
    this.box.querySelector(".viewer-message button").hidden = !retry;
  }

  /** The values shown as black and as white. */
  get window() {
    const { lower, upper } = this.viewport.getProperties().voiRange;
    return [lower, upper];
  }

  set window([black, white]) {
    this.viewport.setProperties({ voiRange: { lower: black, upper: Math.max(white, black + 0.5) } });
    this.viewport.render();
  }

  /** Undefined once the reader has moved the window. */
  get preset() {
    return String(this.#preset.window) === String(this.window) ? this.#preset.name : undefined;
  }

  set preset(name) {
    this.window = presetWindow(name, this.image);
    this.#preset = { name, window: this.window };
  }

  get inverted() {
    return this.viewport.getProperties().invert;
  }

  set inverted(invert) {
    this.viewport.setProperties({ invert });
    this.viewport.render();
  }

  /** Shifts the window by a share of its width, and stretches it about its centre. */
  adjustWindow({ brighter = 0, wider = 1 }) {
    const [black, white] = this.window;
    const centre = (black + white) / 2 - brighter * (white - black) * (this.inverted ? -1 : 1);
    this.window = [-0.5, 0.5].map((side) => centre + side * (white - black) * wider);
  }

  reset() {
    this.inverted = false;
    this.preset = "Default";
    this.heatMaps.hide();
    this.camera.reset();
  }

  nextHeatMap() {
    this.heatMaps.next();
    this.#describe();
  }

  erase() {
    cancelActiveManipulations(this.element);
    this.marks.erase();
    this.viewport.render();
  }

  useTool(chosen) {
    this.tool = chosen;
    if (!this.camera) return;
    cancelActiveManipulations(this.element);
    for (const [name, { toolName }] of Object.entries(TOOLS)) {
      const bindings = [...(STANDING_BINDINGS[name] ?? []), ...(name === chosen ? [{ mouseButton: Button.Primary }] : [])];
      this.tools.setToolPassive(toolName, { removeAllBindings: true });
      if (bindings.length) this.tools.setToolActive(toolName, { bindings });
    }
    this.#describe();
  }

  formatLength(length) {
    return `${length.toFixed(1)} ${this.image.spacing ? "mm" : "px"}`;
  }

  dispose() {
    if (this.camera) this.erase();
    ToolGroupManager.destroyToolGroup(this.id);
    this.viewport?.getRenderingEngine().disableElement(this.id);
    if (cache.getImageLoadObject(this.id)) cache.removeImageLoadObject(this.id, { force: true });
  }

  async #show(image, engine) {
    const stored = imageLoader.createAndCacheLocalImage(this.id, {
      scalarData: image.values,
      dimensions: [image.columns, image.rows],
      spacing: [image.spacing?.across ?? 1, image.spacing?.down ?? 1],
      frameOfReferenceUID: this.id, // Measurements are filed under it.
    });
    Object.assign(stored, { windowCenter: 0.5, windowWidth: 2 }); // Until the preset below: it must have some width.
    this.image = { ...image, lowest: stored.minPixelValue, highest: stored.maxPixelValue };
    engine.enableElement({ viewportId: this.id, type: Enums.ViewportType.STACK, element: this.element });
    // With the focus, Cornerstone would take keys that are the page's.
    this.element.removeAttribute("tabindex");
    this.viewport = engine.getViewport(this.id);
    await this.viewport.setStack([this.id]);
    if (this.signal.aborted) return;
    this.preset = "Default";
    this.camera = new Camera(this.viewport);
    this.#addTools(engine);
    this.#listen();
  }

  #addTools(engine) {
    this.tools = ToolGroupManager.createToolGroup(this.id);
    for (const [name, { toolName }] of Object.entries(TOOLS)) {
      this.tools.addTool(toolName, LABELS[name] && { getTextLines: (line) => LABELS[name](line, this) });
    }
    this.tools.addViewport(this.id, engine.id);
    this.useTool(this.tool);
  }

  #listen() {
    const on = (type, listener) => this.element.addEventListener(type, listener, { signal: this.signal, passive: false });
    on(ToolEnums.Events.ANNOTATION_RENDERED, () => this.#describe());
    on(Enums.Events.IMAGE_RENDERED, () => {
      this.say("");
      this.heatMaps.place();
      this.marks.place();
      this.#describe();
    });
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const { left, top } = this.element.getBoundingClientRect();
      const pointer = this.viewport.canvasToWorld([event.clientX - left, event.clientY - top]);
      this.camera.zoomBy(2 ** (-event.deltaY / WHEEL_PIXELS_PER_DOUBLING), pointer);
    });
  }

  #describe() {
    const { camera, image } = this;
    const [black, white] = this.window.map((value) => value * image.slope + image.intercept);
    const levels = `W ${Math.round(Math.abs(white - black) + 1)}  L ${Math.round((black + white + 1) / 2)}`;
    this.#write("levels", `Zoom ${Math.round(camera.zoom * 100)}%`, levels);
    this.#write(
      "changes",
      this.inverted && "Inverted",
      camera.flipped && "Flipped",
      camera.rotation && (camera.rotation === 180 ? "Upside down" : `Rotated ${camera.rotation === 90 ? "right" : "left"}`),
    );
    this.#write("caption", this.heatMaps.caption);
    const widths = cardiothoracic(this.element);
    this.#write(
      "measure",
      widths ? `CTR ${(widths.heart / widths.thorax).toFixed(2)}` : this.tool === "ratio" && "Drag across the heart, then the thorax",
      image.spacing ? image.spacing.at_detector && "Lengths are at the detector" : "No pixel spacing: lengths are in pixels",
    );
  }

  #write(corner, ...lines) {
    const [element, text] = [this.box.querySelector(`.viewer-${corner}`), lines.filter(Boolean).join("\n")];
    if (element.textContent !== text) element.textContent = text; // A screen reader repeats whatever is written.
  }
}
