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

  /** Changes the text as typing would, which keeps the browser's history of edits. Setting its value clears that. */
  type(text) {
    const [head, tail] = sharedEnds(this.area.value, text);
    this.#command(text, () => {
      this.area.setSelectionRange(head, this.area.value.length - tail);
      document.execCommand("insertText", false, text.slice(head, text.length - tail));
    });
  }

  /** Takes the last edit back, to this text. */
  undo(text) {
    this.#command(text, () => document.execCommand("undo"));
  }

  #command(text, run) {
    if (this.area.value === text) return;
    const [focused, { readOnly }] = [document.activeElement, this.area];
    this.area.readOnly = false;
    this.area.focus({ preventScroll: true });
    run();
    this.text = text;
    this.area.readOnly = readOnly;
    this.area.blur();
    focused?.focus({ preventScroll: true });
  }

  /** Marks before and after what has been typed since stay with their words. */
  #draw() {
    const [old, text] = [this.#marked, this.area.value];
    const [head, tail] = sharedEnds(old, text);
    let done = 0;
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

/** How many characters two texts have in common at their start, and at their end. */
function sharedEnds(old, text) {
  const shortest = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === text[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  return [head, tail];
}

export const joined = (pieces) => pieces.map(([words]) => words).join("");
