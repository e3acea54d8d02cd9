"""Trying a finding's phrases on reports, before anything is saved or labelled."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from errors import UserError
from studies.findings import Finding, Label, Vocabulary
from studies.labelers.interface import Statement
from studies.labelers.rules import read_report
from studies.models import Report, Study

EXAMPLES_PER_LABEL = 6
WORDINGS_SHOWN = 12


@dataclass(frozen=True)
class PhraseMatch:
    study_id: int
    study: str
    subtype: str
    before: str
    words: str
    after: str

    @classmethod
    def of(cls, study_id: int, key: str, text: str, said: Statement) -> "PhraseMatch":
        start, end = said.sentence
        parts = text[start : said.start][-200:], text[said.start : said.end], text[said.end : end][:200]
        return cls(study_id, key, said.subtype.slug, *parts)

    @property
    def sentence(self) -> str:
        return " ".join((self.before + self.words + self.after).split())


@dataclass
class PhraseTrial:
    reports: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    wordings: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[PhraseMatch]] = field(default_factory=lambda: defaultdict(list))

    @property
    def mentioning(self) -> int:
        return self.labels.total()

    def by_label(self) -> list[tuple[Label, int, list[PhraseMatch]]]:
        return [
            (label, self.labels[label], self.examples[label])
            for label in (Label.PRESENT, Label.UNCERTAIN, Label.ABSENT)
        ]

    def commonest_wordings(self) -> list[tuple[str, int]]:
        return self.wordings.most_common(WORDINGS_SHOWN)

    def as_json(self) -> dict[str, Any]:
        return {
            "reports": self.reports,
            "labels": {label: count for label, count, _ in self.by_label()},
            "wordings": dict(self.commonest_wordings()),
            "examples": [
                {"study": each.study, "label": label, "subtype": each.subtype, "sentence": each.sentence}
                for label, _, examples in self.by_label()
                for each in examples
            ],
        }


def try_finding(finding: Finding, vocabulary: Vocabulary, studies: QuerySet[Study], limit: int | None) -> PhraseTrial:
    """What the rule labeler would say of it in these studies' first reports, with each sentence shown once."""
    vocabulary, trial = vocabulary.with_finding(finding), PhraseTrial()
    reports = Report.objects.filter(study__in=studies).order_by("pk").values_list("pk", "study__key", "text")
    for study_id, key, text in reports[:limit].iterator(500):
        read = read_report(text, vocabulary=vocabulary)
        trial.reports += 1
        if not (label := read.labels.get(finding.slug)):
            continue
        trial.labels[label] += 1
        own, shown = [each for each in read.statements if each.finding == finding.slug], trial.examples[label]
        trial.wordings.update({" ".join(text[each.start : each.end].lower().split()) for each in own})
        for example in [PhraseMatch.of(study_id, key, text, each) for each in own if each.certainty == label][:1]:
            if len(shown) < EXAMPLES_PER_LABEL and all(example.sentence != other.sentence for other in shown):
                shown.append(example)
    if not trial.reports:
        raise UserError("That dataset has no reports to try it on. Choose another.")
    return trial
