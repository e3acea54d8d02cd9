"""What the LLM editor is asked. A researcher may replace either prompt, keeping its $placeholders."""

from string import Template

from errors import UserError

CORRECTION = """\
A model wrote the draft below for a chest X-ray. A radiologist wrote the reference report for the same image.
Correct the draft where it disagrees with the reference: add findings that it missed, remove findings that the \
reference does not support, and mend wrong sides and grades. Keep the reference's degree of certainty. Leave every \
other word as it is, and add no comparison with earlier studies. If the draft has reasoning, correct that too.

Reference report:
$report

Draft:
$draft

Answer with the corrected draft alone, as JSON with the same keys."""

CONTRAST = """\
Write two versions of the chest X-ray report below, which differ in one thing only: $target.

First take out of every section all that the report says of this finding, whether it states or denies it, and all \
that could not stand beside it, such as a normal heart size beside cardiomegaly, or an impression of no acute \
abnormality. Where a sentence says other things too, take out only those words. Both versions start from what is left.

"with_finding" adds "$sentence" word for word, where the report spoke of this finding or else first, and names it in \
the impression, if there is one.
$denial
$documented

Leave every other word as it is. If the report has reasoning, edit that in the same way.

Report:
$draft

Answer with JSON alone: {"with_finding": ..., "without_finding": ...}, each with the same keys as the report."""


def check_prompts(correction: str, contrast: str) -> None:
    for name, prompt, needed, optional in (
        ("correction", correction, {"report", "draft"}, set()),
        ("contrast", contrast, {"draft", "target"}, {"sentence", "denial", "documented"}),
    ):
        used = set(Template(prompt).get_identifiers())
        if missing := needed - used:
            raise UserError(f"The {name} prompt lacks ${min(missing)}. Put it where that text belongs.")
        if unknown := used - needed - optional:
            known = ", ".join(f"${each}" for each in sorted(needed | optional))
            raise UserError(f"The {name} prompt has an unknown ${min(unknown)}. Use {known}, or $$ for a dollar sign.")
