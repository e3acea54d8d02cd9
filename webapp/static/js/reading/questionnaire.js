// A case's questions, and the cursor that the digit keys answer at.

import { MarkList } from "./marks.js";

const SKIP = "skip";

const typedIn = (question) => question.querySelector(".typed");
const boxesOf = (question) => [...(question?.querySelectorAll("[type=checkbox]:enabled") ?? [])];

export class Questionnaire {
  #form;
  #questions;
  #onChange;
  #current;
  #skipping;
  #marks;
  #lastAnswered;

  constructor(form, viewer, onChange) {
    this.#form = form;
    this.#onChange = onChange;
    this.#questions = [...form.querySelectorAll(".question:not(.marks)")];
    const marks = form.querySelector(".marks");
    this.#marks = marks && new MarkList(marks, viewer, (findings) => this.#findingAtHand(findings), onChange);
    form.addEventListener("input", ({ target }) => {
      const question = target.closest(".question");
      if (question && question === marks) return;
      if (!question) return this.#focus(this.#current); // The flag must not keep the focus, or Space would toggle it.
      this.#changed(question);
      if (target.type === "radio") this.#advanceFrom(question);
      if (target.type === "checkbox") this.#focus(question);
    });
    form.addEventListener("focusin", ({ target }) => this.#mark(target.closest(".question:not(.marks)") ?? this.#current));
  }

  get answers() {
    return Object.fromEntries([...this.#form.querySelectorAll(".question")].map((question) => [question.dataset.name, this.#field(question).value]));
  }

  /** Shows these answers, and no others. */
  set answers(answers) {
    for (const question of this.#questions) this.#fill(question, answers[question.dataset.name] ?? "");
    this.#marks?.show(answers.marks ?? "");
    this.#showWhatApplies();
  }

  /** Puts the cursor on the first unanswered question, else on the first. */
  begin() {
    const choices = this.#shown.filter((question) => !typedIn(question));
    this.#focus(choices.find((question) => !this.#field(question).value) ?? choices[0]);
  }

  /** Puts the cursor on the first question that needs an answer, and returns its wording. */
  seekMissing() {
    const needed = (question) => "required" in question.dataset || question.dataset.name === SKIP;
    const missing = this.#shown.find((question) => needed(question) && !this.#field(question).value.trim());
    if (missing) this.#focus(missing);
    return missing?.querySelector("legend").textContent;
  }

  /** In a list, a digit marks an item or unmarks it. 0 goes on without an answer. */
  choose(digit) {
    const question = this.#current;
    if (question && digit === "0" && !("required" in question.dataset)) return this.#advanceFrom(question);
    boxesOf(question)[digit - 1]?.click();
    const choice = question?.querySelectorAll("[type=radio]:enabled")[digit - 1];
    if (!choice) return;
    choice.checked = true;
    this.#changed(question);
    this.#advanceFrom(question);
  }

  /** Within a list, which may be longer than the digits reach. */
  point(step) {
    const labels = boxesOf(this.#current).map((box) => box.parentElement);
    const from = labels.findIndex((label) => label.matches(".pointed"));
    const pointed = labels[Math.min(Math.max(from + step, 0), labels.length - 1)];
    labels.forEach((label) => label.classList.toggle("pointed", label === pointed));
    pointed?.scrollIntoView({ block: "nearest" });
  }

  togglePointed() {
    this.#current?.querySelector(".pointed input")?.click();
  }

  get isSkipping() {
    return Boolean(this.answers[SKIP]);
  }

  move(step) {
    const shown = this.#shown;
    const index = this.#current ? shown.indexOf(this.#current) : shown.length;
    this.#focus(shown[Math.max(0, index + step)]);
  }

  /** Clears the answer at the cursor, or the one before it. Typed text is never cleared. */
  takeBack() {
    if (!this.#current?.querySelector(":checked")) {
      const shown = this.#shown;
      const before = shown.slice(0, this.#current ? shown.indexOf(this.#current) : undefined);
      this.#focus(before.findLast((question) => !typedIn(question)) ?? shown[0]);
    }
    if (!this.#current?.querySelector(":checked")) return;
    this.#fill(this.#current, "");
    this.#changed(this.#current);
  }

  toggleSkipping() {
    const skip = this.#questions.find((question) => question.dataset.name === SKIP);
    this.#skipping = skip.hidden;
    if (this.#field(skip).value) {
      this.#fill(skip, "");
      this.#changed(skip);
    }
    this.#showWhatApplies();
    this.begin();
  }

  /** In the text nearest to the cursor. */
  startTyping() {
    const shown = this.#shown;
    const distance = (question) => Math.abs(shown.indexOf(question) - shown.indexOf(this.#current));
    const [nearest] = shown.filter(typedIn).sort((one, other) => distance(one) - distance(other));
    this.#focus(nearest ?? this.#current);
  }

  stopTyping() {
    this.#focus(this.#shown.slice(this.#shown.indexOf(this.#current) + 1).find((question) => !typedIn(question)));
  }

  /** The one just called present, else the first that is, else the one at the cursor. */
  #findingAtHand(findings) {
    const [last, current] = [this.#lastAnswered, this.#current].map((each) => each?.dataset.follows ?? each?.dataset.name);
    const isPresent = (finding) => /present|unsure|uncertain/.test(this.answers[finding]);
    return [last, ...findings].find((each) => findings.includes(each) && isPresent(each)) ?? (findings.includes(current) ? current : findings[0]);
  }

  get #shown() {
    return this.#questions.filter((question) => !question.hidden);
  }

  #field(question) {
    return this.#form.elements[question.dataset.name];
  }

  #fill(question, answer) {
    const text = question.querySelector(".typed, [type=hidden]");
    question.querySelectorAll("[type=checkbox]").forEach((box) => (box.checked = answer.split(" ").includes(box.value)));
    if (text && text.value !== answer) text.value = answer;
    question.querySelectorAll("[type=radio]").forEach((choice) => (choice.checked = choice.value === answer));
  }

  #changed(question) {
    const ticked = boxesOf(question).filter((box) => box.checked);
    if (question.dataset.form === "several") this.#field(question).value = ticked.map((box) => box.value).join(" ");
    this.#lastAnswered = question;
    this.#showWhatApplies();
    this.#onChange(question.dataset.name, this.#field(question).value);
  }

  #showWhatApplies() {
    const answers = this.answers;
    const skipping = Boolean(this.#skipping || answers[SKIP]);
    for (const question of this.#questions) {
      const { name, follows, followsOn } = question.dataset;
      const applies = !follows || followsOn.split(" ").includes(answers[follows]);
      question.hidden = name === SKIP ? !skipping : skipping || !applies;
    }
    const button = this.#form.elements.skipping;
    if (button) button.firstChild.textContent = skipping ? "Do not skip " : "Skip ";
  }

  /** Optional text is passed over, so that Enter submits. */
  #advanceFrom(question) {
    const later = this.#shown.slice(this.#shown.indexOf(question) + 1);
    this.#focus(later.find((next) => "required" in next.dataset || !typedIn(next)));
  }

  /** Past the last question the form holds the focus: on the Submit button, Space would not reach the viewer. */
  #focus(question) {
    this.#form.tabIndex = -1;
    ((question && typedIn(question)) ?? question ?? this.#form).focus({ preventScroll: true });
    question?.scrollIntoView({ block: "nearest" });
    this.#mark(question);
  }

  #mark(current) {
    this.#current = current;
    this.#questions.forEach((question) => question.classList.toggle("current", question === current));
  }
}
