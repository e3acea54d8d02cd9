// A full stop, a macro's name and a space become its words. They are typed in, so Ctrl+Z takes them back.

export function expandMacros(page) {
  const macros = new Map(JSON.parse(page.find("#macros").textContent).map((macro) => [macro.name, macro]));
  page.root.addEventListener("beforeinput", (event) => {
    const area = event.target;
    if (event.data !== " " || !area.matches("textarea") || area.readOnly) return;
    const name = area.value.slice(0, area.selectionStart).match(/(?:^|\s)\.([\w-]+)$/)?.[1];
    const macro = macros.get(name?.toLowerCase());
    if (!macro) return;
    event.preventDefault();
    area.selectionStart -= name.length + 1;
    const impression = area.id === "findings" && macro.impression && page.find("#impression");
    type(area, `${area.id === "impression" ? macro.impression || macro.text : macro.text} `);
    if (!impression) return;
    impression.selectionStart = impression.selectionEnd = impression.value.length;
    type(impression, (impression.value ? " " : "") + macro.impression);
    area.focus();
  });
}

function type(area, text) {
  area.focus();
  document.execCommand("insertText", false, text);
}
