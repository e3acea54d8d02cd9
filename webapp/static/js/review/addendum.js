// The addendum to a signed report. Until it is signed it is no part of the record, and stays in this browser.

const UNSIGNED = "Your addendum is not signed, so it is no part of the report. Leave all the same?";

export class Addendum {
  #page;
  #mayGo = false;

  constructor(page) {
    const [area, form] = [page.find("#addendum"), page.find("#sign form")];
    // Its name is kept with its text: if the answer to signing it never came, it is known again when it is listed.
    const entry = { tab: page.tab, text: "" };
    this.#page = page;
    for (const kept of page.autosave.kept) {
      if (this.#isSigned(kept)) page.autosave.drop(kept.tab);
      else if ("text" in kept && !entry.text) area.value = Object.assign(entry, kept).text;
      else page.setAside(kept);
    }
    area.addEventListener("input", () => {
      entry.text = area.value;
      if (entry.text) page.autosave.keep(entry, entry.tab);
      else page.autosave.drop(entry.tab);
    });
    form.addEventListener("submit", () =>
      page.alone(async () => {
        area.readOnly = true;
        const fields = { ...Object.fromEntries(new FormData(form)), signer: page.root.dataset.signer };
        const { problem } = await page.autosave.send(form.dataset.url, () => ({ ...fields, text: area.value, uuid: entry.tab }));
        if (problem) return void (area.readOnly = false);
        page.autosave.drop(entry.tab);
        this.#mayGo = true;
        await page.show(location.href);
      }),
    );
    addEventListener("beforeunload", (event) => this.#isUnsigned && event.preventDefault(), { signal: page.signal });
  }

  leave() {
    return (this.#mayGo = !this.#isUnsigned || confirm(UNSIGNED));
  }

  get #isUnsigned() {
    return !this.#mayGo && Boolean(this.#page.find("#addendum").value.trim());
  }

  #isSigned({ tab, findings, impression, text }) {
    const shown = (name) => this.#page.find(`[data-signed="${name}"]`)?.textContent ?? "";
    if (text !== undefined) return shown(tab) === text.trim();
    return shown("findings") === findings.trim() && shown("impression") === impression.trim();
  }
}
