// An unsigned report: saving it as it is typed, and the suggestions, rejection and signature that act on it.
// reporting/review/editing.py is the other half of the count of versions.
import { Stopwatch } from "../reading/stopwatch.js";
import { MarkedText, joined } from "./marked_text.js";

const SECTIONS = ["findings", "impression"];
const RENEW_CLAIM_MS = 60_000;

export class Editor {
  #page;
  #autosave;
  #sections;
  #base;
  #version;
  #seconds;
  #stopwatch;
  #open;
  /** When the claim ends, as this page last heard. */
  #lapses;
  /** The texts before and after each change that the server made, such as adding a suggestion. */
  #rewrites = [];
  #isRewriting = false;

  constructor(page) {
    const state = JSON.parse(page.find("#state").textContent);
    this.#page = page;
    this.#autosave = page.autosave;
    this.#sections = SECTIONS.map((name) => [name, new MarkedText(page.find(`[data-section=${name}]`))]);
    this.#base = this.#version = state.version;
    this.#seconds = state.seconds;
    this.#stopwatch = new Stopwatch(page.signal);
    this.#open = "editable" in page.root.dataset;
    this.#sections.forEach(([name, section]) => (section.text = joined(state[name])));
    this.#show(state);
    page.autosave.kept.forEach((entry) => this.#recover(entry, state));
    if (this.#open) this.#listen();
  }

  get isSaved() {
    return this.#version === this.#base;
  }

  /** Saves, and gives the claim up. Says whether the page may go. */
  async leave() {
    if (!this.#open) return true;
    this.#open = false;
    this.#lock(true);
    await this.#send(this.#page.root.dataset.save, { leaving: true });
    return true;
  }

  get #text() {
    return Object.fromEntries(this.#sections.map(([name, { area }]) => [name, area.value]));
  }

  /** Text from a page that closed too early is taken up only if nobody has changed the report since. */
  #recover(entry, state) {
    const follows = entry.base === state.version || (entry.tab === state.tab && entry.version > state.version);
    if (SECTIONS.every((name) => entry[name] === joined(state[name]))) return this.#autosave.drop(entry.tab);
    if (!(follows && this.#open && this.isSaved)) return this.#page.setAside(entry);
    this.#sections.forEach(([name, section]) => (section.text = entry[name]));
    this.#changed();
    this.#autosave.drop(entry.tab);
  }

  #changed() {
    this.#version++;
    this.#keep();
    this.#autosave.changed(() => this.#save());
  }

  #keep() {
    const entry = { ...this.#text, base: this.#base, version: this.#version, tab: this.#page.tab };
    if (this.isSaved) this.#autosave.drop(entry.tab);
    else this.#autosave.keep(entry, entry.tab);
  }

  #save() {
    if (this.#open && !this.#page.busy) this.#send(this.#page.root.dataset.save);
  }

  #send(url, extra = {}) {
    const { signer } = this.#page.root.dataset;
    let version;
    const fields = () => {
      version = this.#version;
      this.#seconds += this.#stopwatch.take();
      return { ...this.#text, base: this.#base, version, tab: this.#page.tab, seconds: this.#seconds, signer, ...extra };
    };
    return this.#autosave.send(url, fields, (reply) => this.#received(reply, version));
  }

  #received({ state, problem, overtaken }, sent) {
    if (overtaken) this.#close();
    if (problem) return this.#autosave.status(this.isSaved ? "" : "Not saved");
    this.#base = state?.version ?? sent;
    this.#version = this.#version === sent ? this.#base : Math.max(this.#version, this.#base + 1);
    this.#keep();
    if (state) this.#show(state);
    if (this.isSaved) this.#autosave.status("Saved");
  }

  #show(state) {
    const stored = Object.fromEntries(SECTIONS.map((name) => [name, joined(state[name])]));
    if (this.isSaved && !this.#reads(stored)) this.#rewrite(stored);
    this.#sections.forEach(([name, section]) => section.mark(state[name]));
    const { root } = this.#page;
    this.#lapses = state.lapses;
    this.#showChecks(state.checks);
    root.classList.toggle("compares", SECTIONS.some((name) => state[name].some(([, kind]) => kind === "comparison")));
    const suggestions = this.#page.find(".suggestions");
    if (this.#open && suggestions.dataset.shown !== state.suggestions) {
      suggestions.innerHTML = suggestions.dataset.shown = state.suggestions;
    }
  }

  #showChecks({ remarks, urgent }) {
    for (const list of this.#page.root.querySelectorAll(".checks")) {
      if (list.textContent === remarks.join("")) continue;
      list.replaceChildren(...remarks.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
    }
    const told = this.#page.find(".told");
    if (!told) return;
    told.hidden = told.disabled = !urgent;
    told.querySelector("legend span").textContent = urgent;
  }

  /** The browser's Back, or closing the tab. Text that is not saved yet waits in the browser. */
  #abandon() {
    if (!this.#open) return;
    const { leave, signer } = this.#page.root.dataset;
    const csrfmiddlewaretoken = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
    navigator.sendBeacon(leave, new URLSearchParams({ signer, lapses: this.#lapses, csrfmiddlewaretoken }));
  }

  #reads(text) {
    return this.#sections.every(([name, { area }]) => area.value === text[name]);
  }

  #rewrite(after) {
    this.#rewrites.push({ before: this.#text, after });
    this.#isRewriting = true;
    this.#sections.forEach(([name, section]) => section.type(after[name]));
    this.#isRewriting = false;
  }

  /** One Ctrl+Z takes a rewrite back in both sections, wherever the focus is. What was typed is the browser's to undo. */
  #undo(event) {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
    if (!isUndo || !this.#open || this.#page.busy || this.#page.find("dialog:modal")) return;
    const rewrite = this.#rewrites.findLast(({ after }) => this.#reads(after));
    if (!rewrite) return;
    event.preventDefault();
    this.#sections.toReversed().forEach(([name, section]) => section.undo(rewrite.before[name]));
    this.#changed();
  }

  /** The page stays as it is, so that keys meant for the text do nothing else. */
  #close() {
    this.#open = false;
    this.#lock(true);
    this.#page.root.classList.add("overtaken");
  }

  #lock(locked) {
    this.#sections.forEach(([, { area }]) => (area.readOnly = locked || !this.#open));
  }

  /** Nothing can be typed meanwhile, so the request acts on what is shown. */
  #act(url, extra, destination) {
    return this.#page.alone(async () => {
      this.#lock(true);
      this.#page.typed = extra.stay ? "" : undefined;
      const { problem } = await this.#send(url, extra);
      if (!problem && destination) return this.#page.show(destination);
      this.#page.typed = undefined;
      // What was refused took the last edit with it.
      if (problem && this.#open && !this.isSaved) await this.#send(this.#page.root.dataset.save);
      this.#lock(false);
    });
  }

  #listen() {
    const { root, signal } = this.#page;
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal });
    this.#sections.forEach(([, { area }]) => on(area, "input", () => this.#isRewriting || this.#changed()));
    on(document, "keydown", (event) => this.#undo(event));
    on(root, "submit", ({ target: form, submitter }) => {
      const fields = Object.fromEntries(new FormData(form, submitter));
      const destination = fields.stay ? location.href : root.dataset.next;
      this.#act(form.dataset.url, fields, "goesOn" in form.dataset && destination);
    });
    on(window, "pagehide", () => this.#abandon());
    // The checks in the dialog are then those of the text as it is, and of what has arrived meanwhile.
    on(this.#page.find("[data-opens='#sign']"), "click", () => this.#save());
    on(document, "visibilitychange", () => (!document.hidden || !this.isSaved) && this.#save());

    let attended = false;
    for (const type of ["keydown", "pointerdown", "wheel"]) addEventListener(type, () => (attended = true), { signal, capture: true });
    const renewing = setInterval(() => {
      if (attended) this.#save();
      attended = false;
    }, RENEW_CLAIM_MS);
    signal.addEventListener("abort", () => clearInterval(renewing));
  }
}
