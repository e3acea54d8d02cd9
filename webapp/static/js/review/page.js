// The review page: its keys, its requests, and going to another study without loading the viewer again.
// A key clicks the first shown element whose `data-key` names it. None of them is one of the viewer's.
import { Autosave } from "../autosave.js";
import { Addendum } from "./addendum.js";
import { Editor } from "./editor.js";
import { expandMacros } from "./macros.js";

const KEEP_OPEN = "This page goes on once it is back. A reload keeps your text, but does not sign or reject.";

class ReviewPage {
  #life = new AbortController();
  #report;
  /** While a signature, a decision or the next study is under way, so that no key meant for later acts now. */
  busy = false;
  /** Names this page's text in storage, and to the server. `crypto.randomUUID` is missing without HTTPS. */
  tab = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => (byte % 16).toString(16)).join("");

  /** After "Reject, write it now": what is typed before the empty report is there. */
  typed;

  constructor(root, typed) {
    this.root = root;
    this.signal = this.#life.signal;
    const advice = () => (this.busy ? KEEP_OPEN : undefined);
    this.autosave = new Autosave(this.find("footer"), `overread-unsent/${root.dataset.storage}`, advice);
    this.#report = this.find("#state") ? new Editor(this) : new Addendum(this);
    this.#listen();
    expandMacros(this);
    const findings = typed !== undefined && this.find("#findings");
    (findings || this.find(".report")).focus({ preventScroll: true });
    if (findings) findings.selectionStart = findings.value.length;
    if (findings && typed) document.execCommand("insertText", false, typed);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  async alone(task) {
    if (this.busy) return;
    this.busy = this.root.ariaBusy = true;
    this.autosave.warn();
    await task();
    this.busy = this.root.ariaBusy = false;
  }

  async show(address) {
    const { page, url } = await fetchReview(address);
    this.#life.abort();
    if (!page) return location.assign(address);
    if (url !== location.href) history.pushState(null, "", url);
    document.title = page.title;
    this.root.replaceWith(page.querySelector(".review"));
    scrollTo(0, 0);
    start(this.typed);
  }

  /** Shows text that could not be saved, until its writer lets it go. */
  setAside(entry) {
    const template = this.find("#set-aside");
    const box = template.content.firstElementChild.cloneNode(true);
    box.querySelector(".prose").textContent = entry.text ?? `${entry.findings}\n\n${entry.impression}`.trim();
    box.querySelector("button").addEventListener("click", () => {
      this.autosave.drop(entry.tab);
      box.remove();
    });
    template.after(box);
  }

  #listen() {
    const on = (target, type, listener) => target.addEventListener(type, listener, { signal: this.signal });
    on(document, "keydown", (event) => this.#onKey(event));
    addEventListener("keydown", (event) => this.#keepForTheText(event), { signal: this.signal, capture: true });
    on(document, "click", (event) => this.#onClick(event));
    on(this.root, "submit", (event) => {
      if (!event.target.dataset.url) return;
      event.preventDefault();
      event.target.closest("dialog")?.close();
      if (this.typed !== undefined) this.find("#findings").focus(); // There the viewer leaves the keys alone.
    });
    on(this.find("#images"), "htmx:afterSwap", ({ detail }) => {
      const chosen = detail.requestConfig.elt;
      this.root.querySelectorAll("[data-beside]").forEach((button) => (button.ariaPressed = button === chosen));
      if (!chosen.dataset.beside) return;
      this.find("overread-viewer").single = false;
      const prior = chosen.closest("li");
      prior.querySelector("details")?.setAttribute("open", "");
      prior.scrollIntoView({ block: "nearest" });
    });
  }

  #keepForTheText(event) {
    if (this.typed === undefined || event.key.length > 1 || event.ctrlKey || event.metaKey) return;
    this.typed += event.key;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  #onClick(event) {
    const { opens, closes, beside, leaves: declared } = event.target.closest("a, button")?.dataset ?? {};
    const leaves = event.target.closest(".top-bar a") ? "page" : declared;
    if (opens && !this.busy) this.find(opens).showModal();
    if (closes !== undefined) event.target.closest("dialog").close();
    if (beside !== undefined) this.root.querySelectorAll(".priors details").forEach((report) => (report.open = false));
    if (leaves === undefined || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { href } = event.target.closest("a");
    this.alone(async () => {
      if (!(await this.#report.leave())) return;
      if (leaves === "page") location.assign(href);
      else await this.show(href);
    });
  }

  #onKey(event) {
    const { key, target } = event;
    const commanded = event.ctrlKey || event.metaKey;
    const dialog = this.find("dialog:modal");
    // A key that is held down must not sign this study, nor the next.
    if (event.repeat && key === "Enter" && (dialog || commanded)) return event.preventDefault();
    if (event.isComposing || event.altKey || (commanded && key !== "Enter")) return;
    const typing = target.matches("textarea, input[type=text], input[type=datetime-local]");
    if (typing && key === "Escape" && !dialog) return this.find(".report").focus({ preventScroll: true });
    if (typing && !commanded) return;
    const name = commanded ? "Ctrl+Enter" : key.length === 1 ? key.toLowerCase() : key;
    const control = name === "p" && !dialog ? this.#nextComparison() : shownWithKey(dialog ?? this.root, name);
    if (!control) return;
    event.preventDefault();
    if (this.busy || event.repeat) return;
    if (control.matches("textarea, input")) control.focus();
    control.click();
  }

  #nextComparison() {
    const buttons = [...this.root.querySelectorAll("[data-beside]")];
    return buttons[(buttons.findIndex((button) => button.ariaPressed === "true") + 1) % buttons.length];
  }
}

function shownWithKey(scope, key) {
  return [...scope.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key && control.offsetParent);
}

/** The page at this address if it is a review, else nothing. */
async function fetchReview(address) {
  try {
    const response = await fetch(address, { headers: { "HX-Request": "true" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.querySelector(".review") ? { page, url: response.url } : {};
  } catch {
    return {};
  }
}

function start(typed) {
  const root = document.querySelector(".review");
  htmx.process(root);
  new ReviewPage(root, typed);
}

addEventListener("popstate", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
start();
