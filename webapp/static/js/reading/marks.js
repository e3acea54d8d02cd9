// The list of what a reader has drawn on the images. It is one more answer, which follows the viewer and leads it.

const KINDS = { box: "Box", point: "Point", length: "Length", ratio: "CTR" };

export class MarkList {
  #question;
  #viewer;
  #given;
  #names;
  #onChange;
  #shown;

  /** `findingAtHand()` says what a new mark is likeliest to be of. */
  constructor(question, viewer, findingAtHand, onChange) {
    [this.#question, this.#viewer, this.#onChange] = [question, viewer, onChange];
    this.#given = JSON.parse(question.form.dataset.givenMarks ?? "[]");
    const options = [...question.querySelector("template").content.querySelectorAll("option")];
    this.#names = Object.fromEntries(options.map(({ value, text }) => [value, text]));
    viewer.addEventListener("marks", ({ detail }) => {
      const finding = findingAtHand(Object.keys(this.#names));
      if (!question.disabled) return this.#change(detail.map((mark) => (mark.finding === "" ? { ...mark, finding } : mark)));
      viewer.showMarks(JSON.parse(this.#shown || "[]"), this.#given, this.#names);
    });
  }

  show(answer) {
    if (answer === this.#shown) return;
    const marks = JSON.parse(answer || "[]");
    this.#question.querySelector("input").value = this.#shown = answer;
    this.#question.hidden = !marks.length;
    this.#question.querySelector("ul").replaceChildren(...marks.map((mark) => this.#row(mark, marks)));
    this.#viewer.showMarks(marks, this.#given, this.#names);
  }

  #change(marks) {
    this.show(marks.length ? JSON.stringify(marks) : "");
    this.#onChange(this.#question.dataset.name, this.#shown);
  }

  #row(mark, marks) {
    const row = this.#question.querySelector("template").content.cloneNode(true);
    const finding = row.querySelector("select");
    row.querySelector("span").textContent = [KINDS[mark.kind], mark.value, mark.unit].filter(Boolean).join(" ");
    Object.assign(finding, { hidden: !mark.finding, value: mark.finding });
    finding.onchange = () => this.#change(marks.map((each) => (each === mark ? { ...mark, finding: finding.value } : each)));
    row.querySelector("button").onclick = () => this.#change(marks.filter((each) => each !== mark));
    return row;
  }
}
