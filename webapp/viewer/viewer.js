// <overread-viewer>, whose markup is templates/images/viewer.html. As a custom element it starts and stops with its
// place in the page, so htmx may swap it freely.
import { Enums } from "@cornerstonejs/core";
import { renderingEngine, startCornerstone } from "./engine.js";
import { actionFor, roveWithArrows, toggleKeyList } from "./keys.js";
import { Pane } from "./pane.js";
import { prefetch } from "./pixels.js";
import { PRESETS } from "./presets.js";

const NO_WEBGL =
  "This browser cannot show radiographs, because WebGL is missing or turned off. " +
  "Turn on graphics acceleration in its settings, or use a current Chrome, Edge, Firefox or Safari.";
const SINGLE = "overread-viewer-single";
const PAN_STEP = 0.08;

/** These act on the active pane, or on all where they are linked. */
const PANE_ACTIONS = {
  invert: (pane) => (pane.inverted = !pane.inverted),
  "rotate-right": (pane) => pane.camera.rotateRight(),
  "rotate-left": (pane) => pane.camera.rotateLeft(),
  "flip-horizontal": (pane) => pane.camera.flipHorizontally(),
  "flip-vertical": (pane) => pane.camera.flipVertically(),
  "zoom-in": (pane) => pane.camera.zoomBy(1.25),
  "zoom-out": (pane) => pane.camera.zoomBy(1 / 1.25),
  "pan-left": (pane) => pane.camera.panBy(-PAN_STEP, 0),
  "pan-right": (pane) => pane.camera.panBy(PAN_STEP, 0),
  "pan-up": (pane) => pane.camera.panBy(0, PAN_STEP),
  "pan-down": (pane) => pane.camera.panBy(0, -PAN_STEP),
  fit: (pane) => pane.camera.fit(),
  reset: (pane) => pane.reset(),
  erase: (pane) => pane.erase(),
  brighter: (pane) => pane.adjustWindow({ brighter: 0.08 }),
  darker: (pane) => pane.adjustWindow({ brighter: -0.08 }),
  "more-contrast": (pane) => pane.adjustWindow({ wider: 0.8 }),
  "less-contrast": (pane) => pane.adjustWindow({ wider: 1.25 }),
  "next-preset": (pane) => stepPreset(pane, 1),
  "previous-preset": (pane) => stepPreset(pane, -1),
};
const VIEWER_ACTIONS = {
  "next-view": (viewer) => viewer.stepView(1),
  "previous-view": (viewer) => viewer.stepView(-1),
  layout: (viewer) => (viewer.single = !viewer.single),
  "heat-map": (viewer) => viewer.nextHeatMap(),
  keys: (viewer) => toggleKeyList(viewer.querySelector("dialog")),
  // The whole page, because the viewer itself is swapped out between cases.
  "full-screen": () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
};

function stepPreset(pane, step) {
  pane.preset = PRESETS.at((PRESETS.indexOf(pane.preset ?? "Default") + step) % PRESETS.length);
}

export class Viewer extends HTMLElement {
  #panes = [];
  #active;
  #engine;
  #life;
  #loading = [];
  /** The page's marks, kept for the panes that have yet to load. */
  #marks = { own: [], given: [], names: {} };
  #lastDrawn = "[]";

  async connectedCallback() {
    this.#life = new AbortController();
    const { signal } = this.#life;
    this.#panes = [...this.querySelectorAll(".viewer-pane")].map((box) => new Pane(box, signal));
    this.#listen(signal);
    this.#activate(this.#panes[0]);
    this.#useTool("window");
    this.single = "single" in this.dataset || (!this.linked && localStorage.getItem(SINGLE) === "true");
    if (!startCornerstone()) return this.#panes.forEach((pane) => pane.say(NO_WEBGL));
    this.#engine = renderingEngine();
    this.#watchSize(signal);
    await Promise.all(this.#panes.map((pane) => this.#load(pane)));
    if (!signal.aborted) prefetch([...document.querySelectorAll("[data-prefetch]")].map((link) => link.dataset.prefetch));
  }

  disconnectedCallback() {
    this.#life.abort();
    this.#panes.forEach((pane) => pane.dispose());
  }

  /** Resolves, once no image is loading, to whether all of them are there. */
  async isShown() {
    await Promise.all(this.#loading);
    return this.#panes.length > 0 && this.#shown.length === this.#panes.length;
  }

  /** The event `marks` tells of the reader's changes to them. */
  showMarks(own, given, names) {
    this.#marks = { own, given, names };
    this.#shown.forEach((pane) => pane.marks.show(own, given, names));
    this.#lastDrawn = JSON.stringify(this.#drawn);
  }

  /** Whether there was a line or a mark to take back. */
  takeBack() {
    const taken = Boolean(this.#active?.camera && this.#active.marks.takeBack());
    this.#tellOfMarks();
    return taken;
  }

  get #drawn() {
    const waiting = ({ box }) => this.#marks.own.filter(({ image }) => image === Number(box.dataset.image));
    return this.#panes.flatMap((pane) => (pane.camera ? pane.marks.all : waiting(pane)));
  }

  #tellOfMarks() {
    if (!this.isConnected) return;
    const detail = this.#drawn;
    if (this.#lastDrawn === (this.#lastDrawn = JSON.stringify(detail))) return;
    this.dispatchEvent(new CustomEvent("marks", { detail, bubbles: true }));
  }

  #load(pane) {
    const loading = pane.load(this.#engine).then(() => {
      if (!pane.camera || !this.isConnected) return;
      pane.marks.show(...Object.values(this.#marks));
      this.#lastDrawn = JSON.stringify(this.#drawn);
    });
    this.#loading.push(loading);
    return loading;
  }

  get linked() {
    return this.hasAttribute("linked");
  }

  get single() {
    return this.querySelector(".viewer-panes").classList.contains("single");
  }

  /** A reader's choice holds for their later cases. */
  set single(single) {
    if (this.#panes.length < 2) return;
    this.querySelector(".viewer-panes").classList.toggle("single", single);
    this.querySelector("[data-action=layout]").ariaPressed = !single;
    if (!this.linked && !("single" in this.dataset)) localStorage.setItem(SINGLE, single);
  }

  stepView(step) {
    this.#activate(this.#panes.at((this.#panes.indexOf(this.#active) + step) % this.#panes.length));
  }

  nextHeatMap() {
    const pane = this.#shown.find(({ heatMaps }) => heatMaps.any);
    if (!pane) return;
    this.#activate(pane);
    pane.nextHeatMap();
  }

  get #shown() {
    return this.#panes.filter((pane) => pane.camera);
  }

  #act(action) {
    if (action in VIEWER_ACTIONS) return VIEWER_ACTIONS[action](this);
    // Linked panes wait for the last of them, which would otherwise stay a turn behind.
    const panes = this.linked ? this.#panes : [this.#active];
    if (panes.every((pane) => pane?.camera)) panes.forEach(PANE_ACTIONS[action]);
    if (action === "erase") this.#tellOfMarks();
  }

  #activate(active) {
    this.#active = active;
    this.#panes.forEach((pane) => pane.box.classList.toggle("active", pane === active));
    this.querySelectorAll("[data-view]").forEach((button, index) => (button.ariaPressed = this.#panes[index] === active));
    this.#showPreset();
  }

  #useTool(tool) {
    this.#panes.forEach((pane) => pane.useTool(tool));
    this.querySelectorAll("[data-tool]").forEach((button) => (button.ariaPressed = button.dataset.tool === tool));
  }

  #showPreset() {
    if (this.#active?.camera) this.querySelector(".viewer-preset span").textContent = this.#active.preset ?? "Custom";
  }

  /** What the mouse did to one linked pane is done to the others. */
  #follow(leader) {
    for (const pane of this.#shown.filter((pane) => pane !== leader)) {
      if (String(pane.window) !== String(leader.window)) pane.window = leader.window;
      pane.camera.look(leader.camera.centre, leader.camera.zoom);
    }
  }

  #listen(signal) {
    const on = (target, type, listener, capture = false) => target.addEventListener(type, listener, { signal, capture });
    on(window, "keydown", (event) => this.#onKey(event), true);
    on(window, "pointerup", () => setTimeout(() => this.#tellOfMarks())); // After Cornerstone has finished its line.
    on(document, "click", (event) => event.target.closest("[data-show-keys]") && this.#act("keys"));
    on(this, "click", (event) => {
      const { action, tool, view } = event.target.closest("button")?.dataset ?? {};
      if (action) this.#act(action);
      if (tool) this.#useTool(tool);
      if (view) this.#activate(this.#panes[view]);
    });
    // A clicked button takes no focus, so that Enter and Space go on meaning what they did. A focused one keeps Enter.
    on(this, "mousedown", (event) => event.target.closest("button") && event.preventDefault());
    on(this, "keydown", (event) => event.key === "Enter" && event.stopPropagation());
    roveWithArrows(this.querySelector(".viewer-bar"), signal);
    for (const pane of this.#panes) {
      on(pane.box, "pointerdown", () => this.#activate(pane));
      on(pane.box, "wheel", () => this.#activate(pane));
      on(pane.box, "dblclick", () => this.#act("layout"), true);
      on(pane.box.querySelector("button"), "click", () => this.#load(pane));
      on(pane.element, Enums.Events.IMAGE_RENDERED, () => {
        this.#showPreset();
        if (this.linked && pane === this.#active && pane.camera) this.#follow(pane);
      });
    }
  }

  #onKey(event) {
    const action = actionFor(event);
    if (action === "heat-map" && !this.#panes.some(({ heatMaps }) => heatMaps.any)) return; // The page may want that key.
    if (this.querySelector("dialog").open) {
      event.stopImmediatePropagation(); // The page must not take an answer while the list hides it.
      if (action === "keys") this.#act(action);
    } else if (action && !document.querySelector("dialog:modal")) {
      event.preventDefault();
      event.stopImmediatePropagation();
      this.#act(action);
    }
  }

  #watchSize(signal) {
    const resize = () => {
      if (signal.aborted) return;
      // Cornerstone drops a resize that arrives while it has a frame pending.
      if (this.#engine._animationFrameSet) return requestAnimationFrame(resize);
      const views = this.#shown.map(({ camera }) => [camera, camera.centre, camera.zoom]);
      this.#engine.resize();
      views.forEach(([camera, centre, zoom]) => camera.look(centre, zoom));
    };
    const observer = new ResizeObserver(resize);
    this.#panes.forEach((pane) => observer.observe(pane.element));
    signal.addEventListener("abort", () => observer.disconnect());
  }
}
