// Changes on their way to the server. They wait in the browser's storage until it has them, so that they outlive a
// reload, a dropped connection and an expired sign-in. One request is under way at a time, which keeps them in order.
import { pauseBeforeRetry, post } from "../connection.js";

const REFUSED = "This case is no longer open to you. Go on from your list.";

// A reload can be rendered just before a save arrives, so what is saved from then on stays in storage for it to find.
let unloading = false;
addEventListener("beforeunload", () => (unloading = true));

export class Outbox {
  #url;
  #storageKey;
  #page;
  #queue = Promise.resolve();
  /** Answers by name, and `flagged`. */
  changes;

  /** The page has `answers()`, `takeSeconds()`, `offline()` and `received(reply)`. */
  constructor(url, key, page) {
    this.#url = url;
    this.#storageKey = `overread-unsaved/${key}`;
    this.#page = page;
    this.changes = JSON.parse(localStorage.getItem(this.#storageKey) ?? "{}");
  }

  get isEmpty() {
    return Object.keys(this.changes).length === 0;
  }

  put(name, value) {
    unloading = false;
    this.changes[name] = value;
    this.#keep();
  }

  discard() {
    this.changes = {};
    this.#keep();
  }

  /** Resolves once all that has been put so far is saved or refused. */
  flush() {
    return this.#enqueue(() => this.isEmpty || this.#deliver({}));
  }

  /** Also sends when nothing has changed, and resolves to the server's reply. */
  send(extra = {}) {
    return this.#enqueue(() => this.#deliver(extra));
  }

  #enqueue(task) {
    return (this.#queue = this.#queue.then(task, task));
  }

  async #deliver(extra) {
    const seconds = this.#page.takeSeconds();
    for (;;) {
      const sent = { ...this.changes };
      const body = new URLSearchParams({ ...this.#page.answers(), ...sent, seconds, ...extra });
      Object.keys(sent).forEach((name) => body.append("changed", name));
      const reply = await post(this.#url, body, REFUSED);
      if (reply) {
        if (reply.answers) Object.keys(sent).forEach((name) => this.changes[name] === sent[name] && delete this.changes[name]);
        if (!unloading) this.#keep();
        this.#page.received(reply);
        return reply;
      }
      this.#page.offline();
      await pauseBeforeRetry();
    }
  }

  #keep() {
    try {
      if (this.isEmpty) localStorage.removeItem(this.#storageKey);
      else localStorage.setItem(this.#storageKey, JSON.stringify(this.changes));
    } catch {
      // Storage is full. The answers are still in the page, and are still sent.
    }
  }
}
