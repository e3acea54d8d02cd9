// Text that the server has not confirmed. It waits in the browser's storage, under a name for each tab, so that it
// outlives a reload, a crash and an expired sign-in.

/** 32 hexadecimal digits. `crypto.randomUUID` is missing without HTTPS. */
export const randomName = () => Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => (byte % 16).toString(16)).join("");

export class Unsent {
  #prefix;

  constructor(key) {
    this.#prefix = `overread-unsent/${key}/`;
  }

  keep(entry) {
    try {
      localStorage.setItem(this.#prefix + entry.tab, JSON.stringify(entry));
    } catch {
      // Storage is full or turned off. The text is still in the page, and is still sent.
    }
  }

  drop({ tab }) {
    localStorage.removeItem(this.#prefix + tab);
  }

  get entries() {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(this.#prefix));
    return names.map((name) => JSON.parse(localStorage.getItem(name)));
  }
}
