"""Simulated readers rate the simulated model's drafts, and read with and without them."""

import random
from bisect import bisect
from collections.abc import Sequence
from typing import Any

from accounts.models import User
from annotation.campaigns.answering import store_reading
from annotation.campaigns.membership import add_readers, lock_answers
from annotation.campaigns.models import Assignment, Case
from annotation.campaigns.questions import Answers
from annotation.crossed_study.models import Aid
from annotation.crossed_study.requests import CrossedStudyRequest
from annotation.draft_rating.models import Matchup
from annotation.draft_rating.requests import DraftRatingRequest
from annotation.reader_study.rubric import LIKERT
from studies.findings import BUILT_IN, TARGET_FINDINGS, stated_findings
from studies.labelers.rules import read_report
from studies.models import Dataset
from studies.splits import Split
from workflows.demo.reviews import Truth, model_name, simulated_draft, truth_of

CASES = 30
SKILL, TRUST = 1.8, 0.8
"""In standard deviations: how far a finding moves a reader's impression, and how far a draft that states it does."""


def judge_drafts(dataset: Dataset, readers: Sequence[User], newcomer: User, chance: random.Random) -> None:
    model, reference = dataset.models.get(name=model_name(dataset)), dataset.label_sets.get(name="truth")
    rows = reference.rows.select_related("study__frontal_image").order_by("study")
    # Each has its own split, since a reader gets no case of one study that they are blinded to in the other.
    rated, read = (list(rows.filter(study__split=split)[: 2 * CASES]) for split in (Split.VALIDATION, Split.TEST))
    if not (rated and read):
        return
    truths = {row.study_id: truth_of(row) for row in (*rated, *read)}
    for number, row in enumerate((*rated, *read)):
        simulated_draft(model, row.study, truths[row.study_id], number, chance)
    stem = dataset.name[:50].replace("/", "-")
    shared: dict[str, Any] = {"dataset": dataset, "model": model, "readers": readers, "simulated": True}
    rating = DraftRatingRequest(name=f"{stem}-rating", split=Split.VALIDATION, size=CASES, **shared).submit()
    crossed = CrossedStudyRequest(name=f"{stem}-crossed", reference=reference, size=2 * CASES, **shared).submit()
    for campaign in (rating, crossed):
        for each in Assignment.objects.filter(case__campaign=campaign).select_related("case").order_by("pk"):
            each.seconds = chance.uniform(15, 60)
            truth = truths[each.case.study_id]
            store_reading(
                each, _rating(each.case.matchup, truth, chance) if campaign == rating else _reading(each.case, chance)
            )
        for reader in campaign.readers.all():
            lock_answers(reader)
        add_readers(campaign, [newcomer])


def _rating(matchup: Matchup, truth: Truth, chance: random.Random) -> Answers:
    """They notice most of what departs from the phantom."""
    answers, errors = Answers(), {}
    for source, sentences in enumerate(matchup.sentences):
        stated = [
            set(stated_findings(read_report(each).labels)) & {*TARGET_FINDINGS, "pneumothorax"} for each in sentences
        ]
        wrong = [str(number) for number, own in enumerate(stated, 1) if own - truth.keys() and chance.random() < 0.9]
        missing = [
            BUILT_IN.noun(each) for each in truth if not any(each in own for own in stated) and chance.random() < 0.8
        ]
        letter = matchup.letter_of(source)
        errors[letter] = len(wrong) + len(missing)
        answers |= {f"wrong_{letter}": " ".join(wrong), f"missing_{letter}": "\n".join(missing)}
        answers[f"signable_{letter}"] = "no" if errors[letter] else "yes"
    answers["preferred"] = "neither" if errors["a"] == errors["b"] else min(errors, key=errors.__getitem__)
    return {name: answer for name, answer in answers.items() if answer}


def _reading(case: Case, chance: random.Random) -> Answers:
    aid, answers = Aid.objects.filter(case=case).first(), {}
    for finding, is_there in case.known.items():
        impression = chance.gauss(SKILL * (is_there - 0.5) + (TRUST * ((finding in aid.stated) - 0.5) if aid else 0), 1)
        answers[finding] = list(LIKERT)[bisect((-1, -0.2, 0.2, 1), impression)]
    return answers
