"""An audit's verdicts, as the PU-DPO paper's Table 7 counts them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from annotation.campaigns.models import Assignment, Campaign
from annotation.campaigns.questions import Answers, Question
from annotation.pair_audit.rubric import QUESTIONS
from evaluation.estimates import Estimate, wilson_interval
from training.pairs.models import Stratum


@dataclass(frozen=True)
class PairVerdict:
    """One reader's on one pair."""

    reader: str
    study_id: int
    study_key: str
    subtype: str
    stratum: str
    answers: Answers

    @property
    def finding(self) -> str:
        return self.subtype.partition("/")[0]


@dataclass(frozen=True)
class AnswerCounts:
    question: Question
    yes: int
    unsure: int
    no: int

    @property
    def answered(self) -> int:
        return self.yes + self.unsure + self.no

    @property
    def rate(self) -> Estimate:
        return wilson_interval(self.yes, self.answered, "no answers")


@dataclass(frozen=True)
class AuditGroup:
    by: str
    """all, stratum or finding"""
    name: str
    size: int
    rows: list[AnswerCounts]


def verdicts_of(audit: Campaign) -> list[PairVerdict]:
    read = Assignment.objects.filter(case__campaign=audit, reading__skipped=False).order_by("case", "reader")
    columns = ("reader__user__username", "case__study", "case__study__key", "case__pair__subtype", "case__stratum")
    return [PairVerdict(*values) for values in read.values_list(*columns, "reading__answers")]


def audit_table(verdicts: Sequence[PairVerdict]) -> list[AuditGroup]:
    findings = sorted({verdict.finding for verdict in verdicts})
    groups = [
        _group("all", "all", verdicts),
        *(_group("stratum", name, [one for one in verdicts if one.stratum == name]) for name in Stratum.values),
        *(_group("finding", name, [one for one in verdicts if one.finding == name]) for name in findings),
    ]
    return [group for group in groups if group.size]


def _group(by: str, name: str, verdicts: Sequence[PairVerdict]) -> AuditGroup:
    counts = [(question, Counter(one.answers.get(question.name) for one in verdicts)) for question in QUESTIONS]
    return AuditGroup(
        by,
        name,
        len(verdicts),
        [AnswerCounts(question, said["yes"], said["unsure"], said["no"]) for question, said in counts],
    )
