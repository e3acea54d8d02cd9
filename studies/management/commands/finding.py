from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import asdict
from typing import Any

from accounts.log import Action, record
from errors import UserError
from studies.findings import Finding, Urgency
from studies.findings.editing import SCALES, FindingForm
from studies.findings.store import site_vocabulary
from studies.findings.trial import try_finding
from studies.models import Dataset
from usecases.commands import OverreadCommand, text_table


class Command(OverreadCommand):
    help = "Lists the site's findings, or shows, adds, changes or tries one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
        which("slug", nargs="?", help="of the finding to show or change")
        which("--new", metavar="NAME", help="add a finding of this name")
        add("--name", help="rename it; its slug stays")
        add("--phrases", nargs="*", metavar="PHRASE", help="all of the site's own; (a|b) is a choice, [a] is optional")
        add("--grades", choices=list(SCALES), help="mild to severe (the default), small to large, or none")
        add("--sided", action=BooleanOptionalAction, help="whether it can be left, right or bilateral (it can)")
        add("--parent", metavar="SLUG", help="the finding that it is a kind of")
        add("--urgency", choices=list(map(str, Urgency)), help="on the worklist (never)")
        add("--code", help="a scheme and its code, such as SCT:8186001")
        add("--try", dest="trial", metavar="DATASET", help="read this dataset's reports for it, and save nothing")

    def run(self, **options: Any) -> Any:
        vocabulary = site_vocabulary()
        changes = {name: options[name] for name in FindingForm.base_fields if options[name] is not None}
        if options["slug"] is None and options["new"] is None:
            if changes or options["trial"]:
                raise UserError("Say which finding: give its slug, or --new NAME.")
            return vocabulary.as_json()
        old = None if options["slug"] is None else vocabulary[options["slug"]]
        form = _filled_in(old, changes if old else {"name": options["new"]} | changes)
        finding = form.finding()
        if options["trial"]:
            studies = Dataset.objects.named(options["trial"]).studies.all()
            return asdict(finding) | {"trial": try_finding(finding, vocabulary, studies, None).as_json()}
        if finding != old:
            form.save()
            record(None, Action.CHANGED, f"The finding {finding.slug}")
        return asdict(finding)

    def describe(self, result: Any) -> str:
        columns = ("slug", "name", "code", "grades", "sides", "parent", "urgency")
        findings = result if isinstance(result, list) else [result]
        rows = [
            ["/".join(each[key]) if key in ("grades", "sides") else each[key] for key in columns] for each in findings
        ]
        parts = [text_table(columns, rows)]
        if isinstance(result, dict) and result["phrases"]:
            parts.append("\n  ".join(["Added phrases:", *result["phrases"]]))
        if isinstance(result, dict) and (trial := result.get("trial")):
            counts = ", ".join(f"{label} in {count:,}" for label, count in trial["labels"].items())
            parts.append(f"Of {trial['reports']:,} reports, it is {counts}. Nothing was saved.")
            if examples := trial["examples"]:
                parts.append(text_table(list(examples[0]), [list(each.values()) for each in examples]))
        return "\n\n".join(parts)


def _filled_in(old: Finding | None, changes: dict[str, Any]) -> FindingForm:
    blank = FindingForm(old=old)
    if "phrases" in changes:
        changes = changes | {"phrases": "\n".join(changes["phrases"])}
    if fixed := [name for name in blank.fixed if changes.get(name, blank.initial[name]) != blank.initial[name]]:
        raise UserError(f"--{fixed[0]} cannot be changed. {blank.why_fixed}")
    form = FindingForm({**blank.initial, **changes}, old)
    for name, errors in form.errors.items():
        raise UserError(f"The {name}: {errors[0]}")
    return form
