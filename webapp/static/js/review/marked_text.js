// A plain textarea over a copy of its text that carries the marks, so that undo, spelling and dictation work as ever.

export class MarkedText {
  #copy;
  #marked = "";
  #marks = [];

  constructor(box) {
    this.area = box.querySelector("textarea");
    this.#copy = box.querySelector(".marks");
    this.area.addEventListener("input", () => this.#draw());
  }

  /** Pieces are pairs of words and their kind. Typing may have gone on since they were asked for. */
  mark(pieces) {
    let end = 0;
    this.#marked = joined(pieces);
    this.#marks = pieces.map(([words, kind]) => ({ start: end, end: (end += words.length), kind })).filter(({ kind }) => kind);
    this.#draw();
  }

  set text(text) {
    if (this.area.value !== text) this.area.value = text;
    this.#draw();
  }

  /** Marks before and after what has been typed since stay with their words. */
  #draw() {
    const [old, text] = [this.#marked, this.area.value];
    const shortest = Math.min(old.length, text.length);
    let [head, tail, done] = [0, 0, 0];
    while (head < shortest && old[head] === text[head]) head++;
    while (tail < shortest - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const nodes = [];
    for (const { start, end, kind } of this.#marks) {
      if (end > head && start < old.length - tail) continue;
      const shift = end <= head ? 0 : text.length - old.length;
      const mark = Object.assign(document.createElement("mark"), { className: kind, textContent: old.slice(start, end) });
      nodes.push(text.slice(done, start + shift), mark);
      done = end + shift;
    }
    this.#copy.replaceChildren(...nodes, `${text.slice(done)}\n`);
  }
}

export const joined = (pieces) => pieces.map(([words]) => words).join("");
