// An overread's keys. One that is held down must not judge the next study too.

addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey }) => {
  if (repeat || ctrlKey || metaKey || altKey) return;
  [...document.querySelectorAll("footer [data-key]")].find((control) => control.dataset.key === key)?.click();
});
