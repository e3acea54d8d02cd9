// The worklist's keys: the arrows move through its studies and pages, `n` opens the next to report, `/` searches.

const KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ArrowRight: () => document.querySelector("[rel=next]")?.click(),
  ArrowLeft: () => document.querySelector("[rel=prev]")?.click(),
  n: () => document.querySelector("#next-study")?.click(),
  "/": () => document.querySelector("[type=search]").focus(),
};

function move(step) {
  const links = [...document.querySelectorAll(".worklist tbody th a")];
  links[Math.max(0, links.indexOf(document.activeElement) + step)]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select")) return void (event.key === "Escape" && event.target.blur());
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in KEYS)) return;
  event.preventDefault();
  KEYS[event.key]();
});
