"""Users for the demo, and simulated answers that fill the pages of reader studies, audits and reviews."""

import random
from dataclasses import replace

from django.db import transaction

from accounts.models import User
from accounts.roles import Role
from accounts.users import generate_password, save_user
from annotation.campaigns.answering import store_reading
from annotation.campaigns.membership import add_readers, close, lock_answers
from annotation.campaigns.models import Assignment, Campaign, Case, Kind
from annotation.campaigns.protocols import protocol_of
from annotation.campaigns.questions import Answers
from annotation.pair_audit.requests import AuditRequest
from annotation.pair_audit.rubric import QUESTIONS
from annotation.reader_study.design import ReaderStudyDesign, set_up
from errors import UserError
from studies.access import blindings_of
from studies.findings import BUILT_IN, TARGET_FINDINGS, Subtype
from studies.grants import grant
from studies.models import Dataset
from studies.reports.wording import sentence_for
from studies.splits import Split
from training.pairs.config import PairConfig
from training.pairs.making import make_pairs
from training.pairs.targets import labeled_counts
from workflows.demo.judging import judge_drafts
from workflows.demo.reviews import add_reviews, model_name

READERS = {"simulated-1": (0.95, 0.97), "simulated-2": (0.85, 0.95), "simulated-3": (0.75, 0.9)}
"""Each with their sensitivity and specificity."""
ADJUDICATOR = "simulated-adjudicator"
SIGNER = "simulated-clinician"
LEFT_TO_ADJUDICATE = 4


@transaction.atomic
def add_people(dataset: Dataset, seed: int = 0) -> list[dict[str, str]]:
    """A user of each role, with their password. Run again, it only gives them new passwords."""
    passwords = {role: generate_password() for role in Role}
    users = {role: _user(f"demo-{role}", role, passwords[role]) for role in Role}
    for role in (Role.RESEARCHER, Role.CLINICIAN):
        grant(users[role], dataset)
    if not dataset.campaigns.filter(simulated=True).exists():
        simulated = [_user(name, Role.RADIOLOGIST, None) for name in (*READERS, ADJUDICATOR)]
        chance, newcomer, name = random.Random(seed), users[Role.RADIOLOGIST], dataset.name[:50].replace("/", "-")
        practice = ReaderStudyDesign(
            dataset=dataset, name=f"{name}-practice", strata=(), size=12, readers_per_case=None, seed=seed
        )
        set_up(replace(practice, readers=[newcomer]))
        _simulate_reader_study(
            ReaderStudyDesign(dataset=dataset, name=f"{name}-readers", seed=seed), simulated, newcomer, chance
        )
        _simulate_audit(dataset, f"{name}-audit", simulated[0], newcomer, chance)
        User.objects.filter(pk__in=[user.pk for user in simulated]).update(is_active=False)
    if not dataset.models.filter(name=model_name(dataset)).exists():
        signer = _user(SIGNER, Role.CLINICIAN, None)
        add_reviews(dataset, signer, random.Random(seed))
        User.objects.filter(pk=signer.pk).update(is_active=False)
    if not dataset.campaigns.filter(kind=Kind.DRAFT_RATING, simulated=True).exists():
        readers = [_user(name, Role.RADIOLOGIST, None) for name in READERS]
        judge_drafts(dataset, readers, users[Role.RADIOLOGIST], random.Random(seed))
        User.objects.filter(pk__in=[user.pk for user in readers]).update(is_active=False)
    return [{"role": role, "username": users[role].username, "password": passwords[role]} for role in Role]


def _user(username: str, role: Role, password: str | None) -> User:
    user = User.objects.filter(username=username).first() or User(username=username)
    user.is_active = True
    setattr(user, f"is_{role}", True)
    save_user(user)
    user.set_password(password)
    user.save()
    return user


def _simulate_reader_study(
    design: ReaderStudyDesign, simulated: list[User], newcomer: User, chance: random.Random
) -> None:
    *readers, adjudicator = simulated
    rows = design.dataset.label_sets.get(name="truth").rows.values_list("study", "subtypes")
    truth = {study: {one.finding: one for one in map(Subtype.parse, slugs)} for study, slugs in rows}
    design = replace(design, strata=("sex", "pleural_effusion"), per_stratum=20, readers_per_case=None)
    reader_study = set_up(replace(design, readers=readers, adjudicators=[adjudicator]), simulated=True)
    for assignment in _assignments(reader_study):
        skill = READERS[assignment.reader.user.username]
        _answer(assignment, _reading(assignment.case, truth.get(assignment.case.study_id, {}), skill, chance), chance)
    close(reader_study)

    adjudication = reader_study.adjudication
    # The newcomer is blinded to their practice cases, and will be to the other splits, whose drafts they judge.
    barred = {*blindings_of(newcomer).values_list("study", flat=True)}
    barred.update(design.dataset.studies.exclude(split=Split.TRAIN).values_list("pk", flat=True))
    open_first = sorted(_assignments(adjudication), key=lambda each: each.case.study_id in barred)
    for assignment in open_first[LEFT_TO_ADJUDICATE:]:
        _answer(assignment, _decision(assignment.case, truth.get(assignment.case.study_id, {})), chance)
    lock_answers(adjudication.readers.get())
    add_readers(adjudication, [newcomer])
    protocol_of(reader_study).after_change()


def _simulate_audit(dataset: Dataset, name: str, auditor: User, newcomer: User, chance: random.Random) -> None:
    labels = dataset.label_sets.get(name="rules")
    stated = labeled_counts(dataset, labels, map(Subtype, AuditRequest.findings))
    if not (findings := [subtype.finding for subtype, count in stated.items() if count]):
        raise UserError("So few studies give no pairs to audit. Ask for more studies.")
    pair_set = make_pairs(dataset, None, labels, PairConfig(findings, pairs_per_subtype=80))
    audit = AuditRequest(
        dataset=pair_set.dataset, pair_set=pair_set, name=name, readers_per_case=None, readers=[auditor], simulated=True
    ).submit()
    for assignment in _assignments(audit):
        answers = {question.name: chance.choices(("yes", "unsure", "no"), (92, 4, 4))[0] for question in QUESTIONS}
        notes = {"notes": "A simulated “no”, drawn at random."} if "no" in answers.values() else {}
        _answer(assignment, answers | notes, chance)
        protocol_of(audit).after_reading(assignment)
    add_readers(audit, [newcomer])


def _assignments(campaign: Campaign) -> list[Assignment]:
    assignments = Assignment.objects.filter(case__campaign=campaign).select_related("case", "reader__user")
    return list(assignments.order_by("reader", "position"))


def _answer(assignment: Assignment, answers: Answers, chance: random.Random) -> None:
    assignment.seconds = chance.uniform(8, 40)
    store_reading(assignment, answers)


def _reading(case: Case, truth: dict[str, Subtype], skill: tuple[float, float], chance: random.Random) -> Answers:
    sensitivity, specificity = skill
    answers, sentences = {}, []
    for finding in TARGET_FINDINGS:
        seen = chance.random() < (sensitivity if finding in truth else 1 - specificity)
        answers[finding] = f"{chance.choice(('probably', 'definitely'))}_{'present' if seen else 'absent'}"
        if seen:
            subtype = truth.get(finding) or Subtype(
                finding, BUILT_IN[finding].grades[0], "".join(BUILT_IN[finding].sides[:1])
            )
            answers |= _details(subtype)
            sentences.append(sentence_for(subtype))
        elif finding in truth and chance.random() < 0.3:
            answers[finding] = "unsure"
    if case.needs_report:
        answers |= {"findings": " ".join(sentences) or "Normal chest.", "impression": "Simulated."}
    return answers


def _decision(case: Case, truth: dict[str, Subtype]) -> Answers:
    labels = {finding: "present" if finding in truth else "absent" for finding in case.disputed}
    return labels | dict(pair for each in case.disputed if each in truth for pair in _details(truth[each]).items())


def _details(subtype: Subtype) -> Answers:
    given = {f"{subtype.finding}_severity": subtype.grade, f"{subtype.finding}_side": subtype.side}
    return {name: answer for name, answer in given.items() if answer}
