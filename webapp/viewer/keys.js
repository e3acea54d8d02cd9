// The keyboard. Letters are OHIF's; digits, Enter, Tab, Backspace, plain arrows and other letters are the page's.

const KEYS = {
  i: "invert",
  r: "rotate-right",
  l: "rotate-left",
  h: "flip-horizontal",
  v: "flip-vertical",
  "+": "zoom-in",
  "-": "zoom-out",
  "=": "fit",
  " ": "reset",
  f: "full-screen",
  m: "heat-map",
  "?": "keys",
  ".": "next-preset",
  ",": "previous-preset",
  ">": "brighter",
  "<": "darker",
  "}": "more-contrast",
  "{": "less-contrast",
  "]": "next-view",
  "[": "previous-view",
  "\\": "layout",
  delete: "erase",
};
const SHIFTED_KEYS = { ArrowLeft: "pan-left", ArrowRight: "pan-right", ArrowUp: "pan-up", ArrowDown: "pan-down" };

const TAKES_TEXT = "textarea, select, [contenteditable], input:not([type=radio], [type=checkbox], [type=submit])";
const TAKES_SPACE = "button, summary, [type=submit], [type=checkbox], [type=radio]:not(:checked)";

/** The name of the action that a key press asks of the viewer, if any. */
export function actionFor(event) {
  // Many keyboards make brackets with AltGr, which Windows reports as Ctrl and Alt, or with Option.
  const composed = event.altKey && "[]{}\\".includes(event.key);
  if (!composed && (event.ctrlKey || event.metaKey || event.altKey)) return undefined;
  if (event.target.matches?.(TAKES_TEXT) || (event.key === " " && event.target.matches?.(TAKES_SPACE))) return undefined;
  return (event.shiftKey && SHIFTED_KEYS[event.key]) || KEYS[event.key?.toLowerCase()];
}

/** Opens or closes the list of keys, which starts with those that the page declares. */
export function toggleKeyList(dialog) {
  if (dialog.open) return dialog.close();
  const sections = [...document.querySelectorAll("template[data-keys]")].map((declared) => {
    const [section, title, list] = ["section", "h3", "dl"].map((tag) => document.createElement(tag));
    title.textContent = declared.dataset.keys;
    list.append(declared.content.cloneNode(true));
    section.append(title, list);
    return section;
  });
  dialog.querySelector(".viewer-page-keys").replaceChildren(...sections);
  dialog.showModal();
}

/** Makes the toolbar one stop for Tab, with the arrow keys moving inside it. */
export function roveWithArrows(toolbar, signal) {
  const buttons = [...toolbar.querySelectorAll("button")];
  const makeStop = (stop) => buttons.forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  makeStop(buttons[0]);
  const move = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.stopPropagation();
    const next = buttons.at((buttons.indexOf(event.target) + step) % buttons.length);
    makeStop(next);
    next.focus();
  };
  toolbar.addEventListener("keydown", move, { signal });
}
