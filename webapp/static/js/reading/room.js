// The page of a case: its keys, saving, and going to another case without reloading the viewer.
import { Autosave } from "../autosave.js";
import { Questionnaire } from "./questionnaire.js";
import { Stopwatch } from "./stopwatch.js";

const KEYS = {
  ArrowUp: (page) => page.questions.move(-1),
  ArrowDown: (page) => page.questions.move(1),
  ArrowLeft: (page) => page.follow("prev"),
  ArrowRight: (page) => page.follow("next"),
  c: (page) => page.follow("index"),
  "?": () => showKeys(),
};
const ANSWERING_KEYS = {
  Enter: (page) => page.submit(),
  Backspace: (page) => page.takeBack(),
  s: (page) => page.questions.toggleSkipping(),
  t: (page) => page.questions.startTyping(),
  m: (page) => page.form.elements.flagged.click(),
  g: (page) => page.form.elements.flagged.click(), // Where m is the viewer's, for heat maps.
  j: (page) => page.questions.point(1),
  k: (page) => page.questions.point(-1),
  x: (page) => page.questions.togglePointed(),
};
const FINAL_KEYS = { Enter: (page) => page.follow("onward") };

// A reload can be rendered just before a save arrives, so what is saved from then on stays in storage for it to find.
let unloading = false;
addEventListener("beforeunload", () => (unloading = true));

class CasePage {
  #life = new AbortController();
  #stopwatch = new Stopwatch(this.#life.signal);
  #autosave;
  /** What the server has yet to confirm: answers by name, `flagged`, and under `submit` the answers as submitted. */
  #changes;
  /** Where the server sends the reader after their submission. */
  #next;
  /** From Enter or an arrow until the next case is there: a function that gives its address. */
  #leaving;
  #isWithdrawn = false;
  #viewer = document.querySelector("overread-viewer");
  /** Whether the reader has used the mouse on the image since their last answer. */
  #isDrawing = false;
  #isWaitingForImages = false;

  constructor(form) {
    this.form = form;
    this.final = "final" in form.dataset;
    this.questions = new Questionnaire(form, this.#viewer, (name, value) => this.#change(name, value));
    this.#autosave = new Autosave(form.querySelector("footer"), `overread-unsaved/${form.dataset.key}`);
    if (this.final) this.#autosave.drop();
    [this.#changes = {}] = this.#autosave.kept;
    this.#show(this.questions.answers, form.elements.flagged.checked);
    this.#listen(this.#life.signal);
    this.questions.begin();
    if (this.#isUnsaved) this.#autosave.changed(() => this.#send(), 0);
  }

  async submit() {
    if (this.#isBusy) return;
    const missing = this.questions.seekMissing();
    this.#autosave.warn(missing && `“${missing}” needs an answer.`);
    if (missing) return;
    if (this.#viewer && !this.questions.isSkipping) {
      this.#isWaitingForImages = true;
      const isShown = await this.#viewer.isShown();
      this.#isWaitingForImages = false;
      if (!isShown) return this.#autosave.warn("An image is not shown, so this cannot be submitted. Try it again, or skip the case.");
    }
    this.#autosave.status("Submitting…");
    this.#isWithdrawn = false;
    this.#changes.submit = this.questions.answers;
    this.#keep();
    this.#leave(() => this.#next);
  }

  takeBack() {
    if (!(this.#isDrawing && this.#viewer.takeBack())) this.questions.takeBack();
  }

  follow(relation) {
    const address = this.form.querySelector(`[rel=${relation}]`)?.href;
    if (address && !this.#isBusy) this.#leave(() => address);
  }

  get #isUnsaved() {
    return Object.keys(this.#changes).length > 0;
  }

  /** No key meant for the next case may answer this one. Without a connection there is no next case to mean. */
  get #isBusy() {
    return this.#isWaitingForImages || (this.#leaving && !this.#autosave.isOffline);
  }

  async #leave(destination) {
    this.#leaving = destination;
    if (!this.final) await this.#send();
    const address = this.#leaving === destination && destination();
    const page = address && (await fetchCase(address));
    if (this.#leaving !== destination) return;
    if (!address) return void (this.#leaving = undefined);
    if (!page) return location.assign(address);
    this.#life.abort();
    history.pushState(null, "", address);
    document.title = page.title;
    document.querySelector(".workstation").replaceWith(page.querySelector(".workstation"));
    scrollTo(0, 0);
    start();
  }

  /** A new answer takes back a submission that still waits, which would otherwise go off in the middle of a word. */
  #change(name, value) {
    unloading = false;
    this.#autosave.changed(() => this.#send(), this.form.elements[name].matches?.(".typed") ? undefined : 0);
    this.#isDrawing &&= name === "marks";
    this.#changes[name] = value;
    if (name !== "flagged") {
      this.#isWithdrawn ||= "submit" in this.#changes;
      this.#leaving = undefined;
      delete this.#changes.submit;
    }
    if (this.#isWithdrawn) this.#autosave.warn("You changed an answer after submitting. Submit the case again.");
    this.#keep();
  }

  #keep() {
    if (this.#isUnsaved) this.#autosave.keep(this.#changes);
    else this.#autosave.drop();
  }

  #send() {
    let sent;
    let seconds = 0;
    const fields = () => {
      sent = { ...this.#changes };
      seconds += this.#stopwatch.take();
      const shown = { ...(sent.submit ?? this.questions.answers), ...sent, submit: Boolean(sent.submit), seconds };
      return [...Object.entries(shown), ...Object.keys(sent).map((name) => ["changed", name])];
    };
    return this.#autosave.send(this.form.action, fields, (reply) => this.#received(reply, sent));
  }

  #received({ answers, flagged, state, next }, sent) {
    if (sent.submit) this.#next = next;
    for (const name of answers ? Object.keys(sent) : ["submit"]) {
      if (this.#changes[name] === sent[name]) delete this.#changes[name];
    }
    if (!unloading) this.#keep();
    if (!answers) return this.#autosave.status("Not saved");
    this.#show(answers, flagged);
    if (!this.#isUnsaved) this.#autosave.status(state === "started" ? "Saved" : state[0].toUpperCase() + state.slice(1));
  }

  /** What the server holds, under what it has yet to get. */
  #show(answers, flagged) {
    this.questions.answers = { ...answers, ...this.#changes };
    this.form.elements.flagged.checked = this.#changes.flagged ?? flagged;
  }

  #listen(signal) {
    const on = (target, type, listener) => target?.addEventListener(type, listener, { signal });
    const { flagged, skipping } = this.form.elements;
    on(document, "keydown", (event) => this.#onKey(event));
    on(this.#viewer, "pointerdown", () => (this.#isDrawing = true));
    on(this.form.querySelector("[data-show-keys]"), "click", showKeys);
    on(flagged, "change", () => this.#change("flagged", flagged.checked));
    on(skipping, "click", () => this.questions.toggleSkipping());
    on(this.form, "submit", (event) => {
      event.preventDefault();
      this.submit();
    });
    on(this.form, "click", (event) => {
      const link = event.target.closest("a[rel]");
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.follow(link.rel);
    });
    on(document, "visibilitychange", () => {
      // On coming back, the reply has what another tab answered meanwhile.
      if (!this.final && !this.#leaving && (this.#isUnsaved || !document.hidden)) this.#send();
    });
  }

  #onKey(event) {
    const { key, target } = event;
    const commanded = event.ctrlKey || event.metaKey;
    if (target.matches("select") || (key !== "?" && document.querySelector("dialog:modal"))) return;
    if (target.matches(".typed")) {
      if (key === "Enter" && commanded) this.submit();
      if (key === "Escape") this.questions.stopTyping();
      return;
    }
    if (event.altKey || (commanded && key !== "Enter") || (key === "Enter" && target.matches("a, button, summary"))) return;
    // By position, since some keyboards make digits with Shift.
    const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? key.match(/^\d$/)?.[0];
    const name = key.length === 1 ? key.toLowerCase() : key;
    const answering = digit ? (page) => page.questions.choose(digit) : ANSWERING_KEYS[name];
    const action = KEYS[name] ?? (this.final ? FINAL_KEYS[name] : answering);
    if (!action) return;
    event.preventDefault();
    if (this.#isBusy || event.repeat) return;
    this.#leaving = undefined; // Or the connection's return would change the case under the reader's hands.
    action(this);
  }
}

/** Beside an image, the viewer lists them. */
function showKeys() {
  const list = document.querySelector(".workstation > .viewer-keys");
  list?.[list.open ? "close" : "showModal"]();
}

/** The page at this address if it is a case, else nothing. */
async function fetchCase(address) {
  try {
    const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
    return page.querySelector(".case") ? page : undefined;
  } catch {
    return undefined;
  }
}

function start() {
  new CasePage(document.querySelector(".case"));
}

addEventListener("popstate", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
start();
