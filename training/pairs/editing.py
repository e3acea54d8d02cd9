"""The rule editor: correct a base response against the report, then write it with and without the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from inference.responses import Response
from studies.findings import FINDINGS, STATING, Label, Subtype
from studies.labelers.rules import read_report
from studies.reports.edits import remove_finding, state_subtypes
from training.pairs.documented import Documented


@dataclass(frozen=True)
class Task:
    """All that an editor is told. It never sees the image."""

    base: str
    target: Subtype
    report: str
    documented: Documented


@dataclass(frozen=True)
class Versions:
    with_finding: str
    without_finding: str


def edit_by_rules(task: Task) -> Versions:
    """Unless the report has the finding at another grade or side, the result is the same whatever it says of the
    target. So the wording cannot give a label away, and only the image can."""
    target, documented = task.target, task.documented
    corrected = _in_trace_and_answer(task.base, lambda text: correct(text, documented, spared=target.finding))
    beside = documented.beside(target)
    stated = [target, *beside] if documented.states(target) else [target]
    return Versions(
        _in_trace_and_answer(corrected, lambda text: state_subtypes(text, stated)),
        _in_trace_and_answer(corrected, lambda text: _stating_only(text, target.finding, beside, documented)),
    )


def correct(text: str, documented: Documented, spared: str = "") -> str:
    """The text, stating the findings that the report states and no others.

    What it never spoke of is added last. In front, that would tell the model about the report before it decides on the
    target, which it has to do from the image.
    """
    found = read_report(text).subtypes
    for finding in FINDINGS:
        if finding != spared and finding in documented.findings:
            wanted = documented.of(finding)
            if not _agree(wanted, [subtype for subtype in found if subtype.finding == finding]):
                text = _stating_only(text, finding, wanted, documented, last=True)
                found = read_report(text).subtypes
    return text


def _agree(wanted: Sequence[Subtype], found: Sequence[Subtype]) -> bool:
    return len(wanted) == len(found) and all(any(each.covers(other) for other in found) for each in wanted)


def _stating_only(
    text: str, finding: str, subtypes: Sequence[Subtype], documented: Documented, last: bool = False
) -> str:
    if subtypes:
        return state_subtypes(text, subtypes, uncertain=documented.labels[finding] == Label.UNCERTAIN, last=last)
    if read_report(text).labels.get(finding) in STATING:
        return remove_finding(text, finding)
    return text


def _in_trace_and_answer(text: str, edit: Callable[[str], str]) -> str:
    response = Response.parse(text)
    trace = edit(response.trace) if response.trace else ""
    return replace(Response.parse(edit(response.report)), trace=trace).text
