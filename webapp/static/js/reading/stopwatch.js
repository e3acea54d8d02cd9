// Time spent on a case. A hidden tab does not count, nor does a long silence: the reader has been called away.

const LONGEST_SILENCE_MS = 120_000;

export class Stopwatch {
  #lastSign = performance.now();
  #running = !document.hidden;
  #milliseconds = 0;

  constructor(signal) {
    for (const type of ["keydown", "pointermove", "wheel", "visibilitychange"]) {
      addEventListener(type, () => this.#count(), { signal, capture: true, passive: true });
    }
  }

  /** The seconds since they were last taken. */
  take() {
    this.#count();
    const seconds = Math.round(this.#milliseconds) / 1000;
    this.#milliseconds = 0;
    return seconds;
  }

  #count() {
    const now = performance.now();
    if (this.#running) this.#milliseconds += Math.min(now - this.#lastSign, LONGEST_SILENCE_MS);
    this.#lastSign = now;
    this.#running = !document.hidden;
  }
}
