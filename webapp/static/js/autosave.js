// Saving to a server that may be away, for the reading room and the review page. What it has not confirmed waits in the
// browser's storage, and so outlives a reload, a crash and an expired sign-in.

const TYPING_PAUSE_MS = 400;
const LONGEST_UNSAVED_MS = 3000;
const RETRY_MS = 2000;
const PATIENCE_MS = 20_000;

const REFUSED = "This study is no longer open to you. Your work is kept in this browser.";

export class Autosave {
  #footer;
  #storage;
  #advice;
  #queue = Promise.resolve();
  #timer;
  #unsavedSince;
  #warning;
  /** From a request's first failure until its reply. */
  isOffline = false;

  /** The footer has an output and an alert. `advice()` may say what to do while there is no connection. */
  constructor(footer, storage, advice = () => {}) {
    [this.#footer, this.#storage, this.#advice] = [footer, storage, advice];
  }

  get kept() {
    const keys = Object.keys(localStorage).filter((key) => `${key}/`.startsWith(`${this.#storage}/`));
    return keys.map((key) => JSON.parse(localStorage.getItem(key)));
  }

  /** With a tab's name, it is kept apart from what other tabs keep. */
  keep(entry, tab) {
    try {
      localStorage.setItem(this.#key(tab), JSON.stringify(entry));
    } catch {
      // Storage is full or turned off. The work is still in the page, and is still sent.
    }
  }

  drop(tab) {
    localStorage.removeItem(this.#key(tab));
  }

  /** Calls `save` after a pause, or sooner where typing goes on and on. */
  changed(save, pause = TYPING_PAUSE_MS) {
    this.warn();
    if (!this.isOffline) this.status("Saving…");
    this.#unsavedSince ??= performance.now();
    clearTimeout(this.#timer);
    // Without a connection one request is trying already, and more would pile up behind it.
    const saveOrWait = () => (this.isOffline ? (this.#timer = setTimeout(saveOrWait, TYPING_PAUSE_MS)) : save());
    this.#timer = setTimeout(saveOrWait, Math.min(pause, this.#unsavedSince + LONGEST_UNSAVED_MS - performance.now()));
  }

  /** Resolves to the reply, however many tries that takes. Each asks `fields` anew. One is under way at a time. */
  send(url, fields, received = () => {}) {
    clearTimeout(this.#timer);
    this.#unsavedSince = undefined;
    const deliver = async () => {
      for (;;) {
        const reply = await post(url, new URLSearchParams(fields()));
        this.isOffline = !reply;
        this.warn(reply?.problem ?? this.#warning);
        if (reply) {
          received(reply);
          return reply;
        }
        this.status("Not sent yet");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    };
    return (this.#queue = this.#queue.then(deliver, deliver));
  }

  status(text) {
    this.#footer.querySelector("output").textContent = text;
  }

  /** It stays until the next change. */
  warn(warning) {
    this.#warning = warning;
    const advice = this.#advice() ?? "Your work is kept in this browser, and is sent once the connection is back.";
    const text = `${this.isOffline ? `No connection. ${advice}` : ""} ${warning ?? ""}`.trim();
    const alert = this.#footer.querySelector("[role=alert]");
    if (alert.textContent !== text) Object.assign(alert, { textContent: text, hidden: !text });
  }

  #key(tab) {
    return tab ? `${this.#storage}/${tab}` : this.#storage;
  }
}

/** The server's reply, or nothing where the request is worth sending again. A lapsed sign-in reloads the page. */
async function post(url, body) {
  // The cookie and not the page, because signing in again in another tab changes the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
  // As for htmx, a lapsed sign-in is then answered with 401 and not with the sign-in page.
  const headers = { "X-CSRFToken": token, "HX-Request": "true" };
  try {
    const response = await fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status >= 500) return undefined;
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    if (response.status !== 401 && token) return { problem: REFUSED };
  } catch {
    return undefined;
  }
  location.reload();
  return new Promise(() => {});
}
