"""The rule editor: correct a base response against the report, then write it with and without the target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from inference.responses import Response
from studies.findings import BUILT_IN, STATING, Label, Subtype, Vocabulary
from studies.labelers.interface import ReportLabels
from studies.labelers.rules import read_report
from studies.reports.cleaning import cleaned_report
from studies.reports.edits import all_of, in_words_of, leading_sentence, states_exactly
from studies.reports.passages import EditableText
from studies.reports.removal import Removal
from training.pairs.documented import Documented
from training.pairs.phrasebook import Wording

LENGTH_TOLERANCE = 0.5
"""τ in the paper."""
_TOKEN = re.compile(r"\w+|[^\w\s]")


def count_words(text: str) -> int:
    """In place of tokens, where there is no model."""
    return len(_TOKEN.findall(text))


@dataclass(frozen=True)
class Task:
    """All that an editor is told. It never sees the image."""

    base: str
    target: Subtype
    report: str
    documented: Documented
    wording: Wording
    vocabulary: Vocabulary = BUILT_IN
    is_report: bool = False
    """The base is the report itself, and so needs no correction."""


@dataclass(frozen=True)
class Versions:
    with_finding: str
    without_finding: str


def edit_by_rules(task: Task) -> Versions:
    """Both versions lose all that the base says of the target, and then gain the task's wording.

    So what sets them apart is the same whatever the report says, and only the image can tell which is right.
    """
    base = Response.parse(task.base)
    headings = [heading for heading in ("findings", "impression") if getattr(base, heading)]
    reports = _edit([getattr(base, heading) for heading in headings], task)
    traces = _edit([base.trace], task) if base.trace else ([""], [""])
    return Versions(
        *(
            Response(**dict(zip(headings, report, strict=True)), trace=trace).text
            for report, (trace,) in zip(reports, traces, strict=True)
        )
    )


def _edit(sections: Sequence[str], task: Task) -> tuple[list[str], list[str]]:
    """The sections with the target, and without it. The first gets the statement, and the second its summary."""
    target, wording, vocabulary = task.target, task.wording, task.vocabulary
    length = count_words(" ".join(sections))
    sections, missed = (sections, "") if task.is_report else _corrected(sections, task)
    cores = [_clearing(target.finding, vocabulary).of_passage(section) for section in sections]
    kept, beside = _with_what_is_documented(sections, cores, task)
    stays = task.documented.states(target)
    first, *others = kept if stays else cores
    statement = f"{wording.statement} {beside if stays else ''}".strip()
    stating = [first.text(statement, _place(first, wording, stating=True))]
    stating += [other.text(wording.summary) for other in others]

    is_empty = not (missed or any(passage.text() for passage in kept))
    denies = (wording.denies or is_empty) and not task.documented.beside(target)
    silent = [kept[0].text(wording.denial if denies else beside, _place(kept[0], wording, stating=not denies))]
    silent += [other.text() for other in kept[1:]]

    # In front, what the base missed would tell of the report before the model has decided on the target.
    stating[0], silent[0] = (f"{version[0]} {missed}".strip() for version in (stating, silent))
    if others and not silent[1]:
        # "No acute disease" in one version alone would be there only for normal studies, and so tell the stratum.
        silent[1] = leading_sentence(f"{cores[0].text()} {missed}", vocabulary)
        if count_words(" ".join([*stating, silent[1]])) > (1 + LENGTH_TOLERANCE) * length:
            silent[1] = "As above."  # Or else a short normal report would outgrow the length filter.
        stating[1] = f"{stating[1]} {silent[1]}".strip()
    return stating, silent


def _corrected(sections: Sequence[str], task: Task) -> tuple[Sequence[str], str]:
    """The sections less what they have wrong, the target aside, and the report's own words for what they then lack."""
    documented, vocabulary = task.documented, task.vocabulary
    read = _read(sections, vocabulary)
    findings = [each for each in vocabulary.statable if each in documented.findings and each != task.target.finding]
    wrong = [finding for finding in findings if not _agrees(read, finding, documented)]
    for finding in wrong:
        removal = _clearing(finding, vocabulary) if documented.of(finding) else all_of(finding, vocabulary)
        sections = [removal.of_passage(section).text() for section in sections]
    read = _read(sections, vocabulary) if wrong else read
    lacking = [
        each for finding in findings if not _agrees(read, finding, documented) for each in documented.of(finding)
    ]
    return sections, _clearing(task.target.finding, vocabulary).of_passage(_as_reported(lacking, task)).text()


def _agrees(read: ReportLabels, finding: str, documented: Documented) -> bool:
    hedged = documented.labels.get(finding) == Label.UNCERTAIN
    if subtypes := documented.of(finding):
        return states_exactly(read, subtypes, hedged)
    return read.labels.get(finding) not in ((Label.PRESENT,) if hedged else STATING)


def _with_what_is_documented(
    sections: Sequence[str], cores: list[EditableText], task: Task
) -> tuple[list[EditableText], str]:
    """Keeps the report's other grades and sides of the target: in the base's words, or else in words to be added."""
    target, beside = task.target, task.documented.beside(task.target)
    if not beside:
        return cores, ""
    removal = replace(
        _clearing(target.finding, task.vocabulary),
        goes=lambda each: (
            each.finding == target.finding and (each.certainty == Label.ABSENT or target.covers(each.subtype))
        ),
    )
    kept = [removal.of_passage(section) for section in sections]
    hedged = task.documented.labels[target.finding] == Label.UNCERTAIN
    if states_exactly(_read([passage.text() for passage in kept], task.vocabulary), beside, hedged):
        return kept, ""
    return cores, _as_reported(beside, task)


def _clearing(finding: str, vocabulary: Vocabulary) -> Removal:
    """Of all that is said of the finding, and all that cannot stand beside it on either side."""
    return replace(all_of(finding, vocabulary), room_for=Subtype(finding, side="bilateral"), clear_lungs_go=True)


def _as_reported(subtypes: Sequence[Subtype], task: Task) -> str:
    hedged = [finding for finding, label in task.documented.labels.items() if label == Label.UNCERTAIN]
    if not subtypes:
        return ""
    return in_words_of(cleaned_report(task.report, task.vocabulary), subtypes, hedged, task.vocabulary)


def _read(sections: Sequence[str], vocabulary: Vocabulary) -> ReportLabels:
    return read_report(Response(*sections).report, vocabulary=vocabulary)


def _place(passage: EditableText, wording: Wording, stating: bool) -> int | None:
    """Reports in Overread's own wording state all that they find before they deny anything."""
    if not wording.is_plain:
        return None
    statements = len(list(takewhile(lambda each: each.startswith("There ") or not each, passage.sentences)))
    place = passage.first_edit or 0
    return min(place, statements) if stating else max(place, statements)
