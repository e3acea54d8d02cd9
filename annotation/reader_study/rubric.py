"""What readers are asked, and the labels that their answers amount to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annotation.campaigns.marks import MARKS
from annotation.campaigns.questions import Answers, Form, Question
from studies.findings import Finding, Label, Subtype

UNMENTIONED = "not_mentioned"
LIKERT = {
    "definitely_absent": Label.ABSENT,
    "probably_absent": Label.ABSENT,
    "unsure": Label.UNCERTAIN,
    "probably_present": Label.PRESENT,
    "definitely_present": Label.PRESENT,
}
IMAGE_LABELS = (Label.ABSENT, Label.UNCERTAIN, Label.PRESENT)
TEXT_LABELS = (UNMENTIONED, *IMAGE_LABELS)
"""From the weakest statement of a finding to the strongest."""
UNGRADED = frozenset({"support_devices"})
"""A report may call a tube small, but that is nothing to ask a reader."""
WRITTEN_REPORT = (Question("findings", "Findings"), Question("impression", "Impression"))


@dataclass(frozen=True)
class Opinion:
    """On one study. A finding that the text leaves unmentioned has no label."""

    labels: dict[str, str]
    grades: dict[str, str] = field(default_factory=dict)
    sides: dict[str, str] = field(default_factory=dict)

    @property
    def subtypes(self) -> list[str]:
        stated = (finding for finding, label in self.labels.items() if label != Label.ABSENT)
        return [Subtype(finding, self.grades.get(finding, ""), self.sides.get(finding, "")).slug for finding in stated]


def label_of(answer: str) -> str:
    return str(LIKERT.get(answer, answer))


def questions_on(
    finding: Finding, scale: Sequence[str], *, graded: bool, sided: bool = False, hint: str = ""
) -> list[Question]:
    present = tuple(str(answer) for answer in scale if label_of(answer) == Label.PRESENT)
    details = {"severity": finding.grades * graded, "side": finding.sides * sided}
    return [
        Question(finding.slug, finding.name, _worded(scale), hint=hint),
        *(
            Question(f"{finding.slug}_{name}", f"{finding.name}: {name}", _worded(values), True, finding.slug, present)
            for name, values in details.items()
            if values and finding.slug not in UNGRADED
        ),
    ]


def marks_on(findings: Sequence[Finding]) -> Question:
    return Question(MARKS, "Marks", {each.slug: each.name for each in findings}, required=False, given_as=Form.MARKS)


def opinion_of(answers: Answers, findings: Sequence[str]) -> Opinion:
    labels = {finding: label_of(answers[finding]) for finding in findings if answers[finding] != UNMENTIONED}
    grades, sides = (
        {finding: given for finding in findings if (given := answers.get(f"{finding}_{name}"))}
        for name in ("severity", "side")
    )
    return Opinion(labels, grades, sides)


def disputed(opinions: Sequence[Opinion], findings: Sequence[str]) -> list[str]:
    """Readers who differ only in confidence, severity or side agree."""
    return [finding for finding in findings if len({opinion.labels.get(finding) for opinion in opinions}) > 1]


def strongest(opinions: Sequence[Opinion], findings: Sequence[str]) -> Opinion:
    """The OR of `present`, at the highest grade given. Short of that, one unsure reader makes it uncertain.

    It has a side where all who gave one agree.
    """
    labels, grades, sides = {}, {}, {}
    for finding in findings:
        if said := [opinion.labels[finding] for opinion in opinions if finding in opinion.labels]:
            labels[finding] = max(said, key=TEXT_LABELS.index)
        if given := [opinion.grades[finding] for opinion in opinions if finding in opinion.grades]:
            grades[finding] = max(given, key=lambda grade: Subtype(finding, grade).level)
        if len(named := {opinion.sides[finding] for opinion in opinions if finding in opinion.sides}) == 1:
            (sides[finding],) = named
    return Opinion(labels, grades, sides)


def adjudicated(opinions: Sequence[Opinion], decision: Answers, findings: Sequence[str]) -> Opinion | None:
    """What the readers agree on, and the decision for the rest. None while a dispute is undecided."""
    open_findings = disputed(opinions, findings)
    if any(finding not in decision for finding in open_findings):
        return None
    agreed = strongest(opinions, [finding for finding in findings if finding not in open_findings])
    decided = opinion_of(decision, open_findings)
    return Opinion(agreed.labels | decided.labels, agreed.grades | decided.grades, agreed.sides | decided.sides)


def _worded(values: Sequence[str]) -> Mapping[str, str]:
    return {str(value): value.replace("_", " ").capitalize() for value in values}
