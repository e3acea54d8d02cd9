// The addendum to a signed report. Until it is signed it is no part of the record, and stays in this browser.
import { randomName } from "./unsent.js";

export class Addendum {
  #page;

  constructor(page) {
    const [area, form] = [page.find("#addendum"), page.find("#sign form")];
    // Its name is kept with its text: if the answer to signing it never came, it is known again when it is listed.
    const entry = { tab: randomName(), text: "" };
    this.#page = page;
    for (const kept of page.unsent.entries) {
      if (this.#isSigned(kept)) page.unsent.drop(kept);
      else if ("text" in kept && !entry.text) area.value = Object.assign(entry, kept).text;
      else page.setAside(kept);
    }
    area.addEventListener("input", () => {
      entry.text = area.value;
      if (entry.text) page.unsent.keep(entry);
      else page.unsent.drop(entry);
    });
    form.addEventListener("submit", () =>
      page.alone(async () => {
        area.readOnly = true;
        const { problem } = await page.send(form.dataset.url, () => ({ text: area.value, uuid: entry.tab }));
        if (problem) return void (area.readOnly = false);
        page.unsent.drop(entry);
        await page.show(location.href);
      }),
    );
  }

  leave() {}

  #isSigned({ tab, findings, impression, text }) {
    const shown = (name) => this.#page.find(`[data-signed="${name}"]`)?.textContent ?? "";
    if (text !== undefined) return shown(tab) === text.trim();
    return shown("findings") === findings.trim() && shown("impression") === impression.trim();
  }
}
