"""Cases with known answers, which train a reader and decide whether they join a study."""

import random
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean

from accounts.models import User
from annotation.campaigns.models import Assignment, Campaign, Case
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.rubric import label_of
from errors import UserError
from studies.findings import Label
from studies.models import LabelSet
from studies.splits import Split


def practice_cases(reader_study: ReaderStudy, known: LabelSet, count: int) -> list[Case]:
    """Half of them show a finding. None is of a patient whom an open study asks about, or may yet."""
    findings = [finding for finding in reader_study.findings if finding in known.findings]
    asked = Case.objects.filter(campaign__dataset=known.dataset, campaign__closed=None).values("study__patient")
    rows = known.rows.filter(outdated=False, study__frontal_image__isnull=False).exclude(study__patient__in=asked)
    if reader_study.waves:
        rows = rows.filter(study__split=Split.TEST)
    cases = [
        Case(study_id=study, known={finding: labels.get(finding) == Label.PRESENT for finding in findings})
        for study, labels in rows.order_by("study").values_list("study", "labels")
        if findings and all(labels.get(finding) != Label.UNCERTAIN for finding in findings)
    ]
    if len(cases) < count:
        raise UserError(f"{known} has sure answers for {len(cases)} studies outside the sample. Ask for fewer cases.")
    return half_positive(cases, count, reader_study.seed)


def half_positive(cases: Sequence[Case], count: int, seed: int) -> list[Case]:
    """At random, by what is `known`. Where one kind runs out, the other fills up."""
    shuffled = random.Random(seed).sample(list(cases), len(cases))
    kinds = ([case for case in shuffled if any(case.known.values()) == positive] for positive in (True, False))
    return [case for turn in zip_longest(*kinds) for case in turn if case][:count]


def share_right(practice: Campaign, user: User) -> float | None:
    """None until they have answered every case. “Unsure” is not right."""
    own = Assignment.objects.filter(case__campaign=practice, reader__user=user)
    answered = list(own.values_list("case__known", "reading__answers"))
    if not answered or any(answers is None for _, answers in answered):
        return None
    return fmean(
        label_of(answers.get(finding, "")) == (Label.PRESENT if is_there else Label.ABSENT)
        for known, answers in answered
        for finding, is_there in known.items()
    )


def has_passed(practice: Campaign, user: User, pass_mark: float) -> bool:
    share = share_right(practice, user)
    return share is not None and share >= pass_mark
