"""A dataset with a row for every route in `tests.routes`. A reader is blinded to a third of it."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.test import Client
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from accounts.models import User
from accounts.passwords import LatestLink
from annotation.campaigns.answering import open_cases, store_reading
from annotation.campaigns.membership import add_readers, close, invite
from annotation.crossed_study.requests import CrossedStudyRequest
from annotation.draft_rating.requests import DraftRatingRequest
from annotation.models import Assignment, Campaign, ReaderStudy
from annotation.pair_audit.requests import AuditRequest
from annotation.quality_rating.requests import RatingRequest
from evaluation.reports.models import Evaluation, Judgement
from inference.models import Draft, Preference, ReportModel
from jobs.models import Job, State
from reporting.models import Overread
from reporting.review.enlisting import enlist
from reporting.review.signing import sign
from studies.grants import grant
from studies.labels.store import save_label_set
from studies.models import Dataset, Identity, Import, Report, StudyLabels
from tests.annotation.readers import BIG_HEART, NORMAL, answer, open_study, radiologists, read
from tests.detectors import stored_detector
from tests.factories import make_dataset, make_label_set, make_study, make_user
from tests.studies.importing.files import picture
from tests.workflows.experiment.outcomes import finished_experiment
from training.models import Pair, PairSet
from training.runs.models import Run
from training.runs.requests import TrainingRequest
from usecases.forms import launch_pages

SECRET = "zeppelin"
"""It stands in every text that the reader must not see, and nowhere else."""
PATIENT = "Quillfeather"
"""The name of every patient."""
HEARTS = ("Mild cardiomegaly.", "No cardiomegaly.", "The lungs are clear.")


@dataclass
class World:
    reader: User
    colleague: User
    study: ReaderStudy
    hidden: list
    people: dict[str, User]
    """One for each name in `tests.routes`. The radiologist has their cases; the others, the dataset."""


def make_people():
    roles = {
        "radiologist": {"is_radiologist": True},
        "researcher": {"is_researcher": True},
        "clinician": {"is_clinician": True},
        "administrator": {"is_superuser": True},
        "no role": {},
    }
    people = {name: make_user(name.replace(" ", "-"), has_every_dataset=False, **roles[name]) for name in roles}
    (people["reader"],) = radiologists("reader", is_researcher=True, is_clinician=True)
    (people["judge"],) = radiologists("judge")
    return people


def signed_in(user):
    """With a token too, so that the walks over all routes reach the API."""
    secret = secrets.token_hex()
    digest, expires = hashlib.sha256(secret.encode()).hexdigest(), timezone.now() + timedelta(days=1)
    user.tokens.create(name="tests", digest=digest, expires=expires)
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.force_login(user)
    return client


def launch_slugs():
    return list(launch_pages())


def parameters(world):
    """A value for each parameter of a route."""
    dataset, colleague = world.study.dataset, world.colleague
    assignments = Assignment.objects.filter(reader__user=colleague)
    rating, audit = (Campaign.objects.get(name=name) for name in ("rating", "audit"))
    with_drafts = Campaign.objects.filter(name__in=("drafts", "crossed"))
    invitation = invite(world.study)
    case, signed = world.hidden[:2]
    return {
        "slug": "train",
        "user_id": colleague.pk,
        "uidb64": urlsafe_base64_encode(str(world.people["judge"].pk).encode()),
        "reset_token": LatestLink().make_token(world.people["judge"]),
        "dataset_id": dataset.pk,
        "study_id": case.pk,
        "image_id": case.frontal_image_id,
        "job_id": Job.objects.get(kind="train").pk,
        "import_id": Import.objects.get().pk,
        "file_id": Import.objects.get().files.get().pk,
        "label_set_id": dataset.label_sets.get(name="truth").pk,
        "reports_id": dataset.label_sets.get(name="rules").pk,
        "adjudicated_id": dataset.label_sets.get(name="trial/or").pk,
        "model_id": ReportModel.objects.get(method="sft").pk,
        "detector_id": dataset.detectors.get().pk,
        "judged_model_id": ReportModel.objects.get(name="first").pk,
        "evaluation_id": Evaluation.objects.get().pk,
        "overread_id": Overread.objects.get_or_create(study=case, finding="edema", probability=0.5, state="waiting")[
            0
        ].pk,
        "tab": "findings",
        "kind": "omitted",
        "finding": "cardiomegaly",
        "truth": "positive",
        "answer": "states",
        "pair_set_id": PairSet.objects.get().pk,
        "experiment_id": dataset.experiments.get().pk,
        "run_id": Run.objects.get().pk,
        "campaign_id": world.study.pk,
        "reader_id": world.study.readers.get(user=colleague).pk,
        "assignment_id": assignments.get(case__campaign=world.study, case__study=case).pk,
        "invitation_id": invitation.pk,
        "token": invitation.token,
        "draft_rating_id": Campaign.objects.get(name="drafts").pk,
        "crossed_study_id": Campaign.objects.get(name="crossed").pk,
        "audit_id": audit.pk,
        "rating_id": rating.pk,
        "rated_assignment_id": assignments.filter(case__campaign=rating).first().pk,
        "other_assignment_ids": [
            open_cases(one.readers.get(user=colleague)).first().pk for one in (rating, audit, *with_drafts)
        ],
        "place": 0,
        "review_id": case.review.pk,
        "signed_study_id": signed.pk,
        "format": "fhir",
        "model_name": ReportModel.objects.get(method="sft").name,
        "signed_review_id": signed.review.pk,
    }


def make_world(command, people=None):
    dataset, people = make_dataset(), people or make_people()
    for name in ("researcher", "clinician", "no role"):
        grant(people[name], dataset)
    studies = [make_study(dataset, HEARTS[number % 3], sex=("female", "male")[number % 2]) for number in range(12)]
    reader, colleague, judge = people["reader"], people["radiologist"], people["judge"]
    study = open_study(dataset, [reader, colleague], [judge], size=4, written_share=1)
    hidden = [case.study for case in study.cases.order_by("study")]
    for one in hidden:
        findings = f"Mild cardiomegaly. A {SECRET} projects over the chest."
        Report.objects.filter(study=one).update(text=f"FINDINGS: {findings}", findings=findings)

    command("label", "--dataset", dataset)
    truths = {one: {"cardiomegaly": "absent" if number % 3 == 1 else "present"} for number, one in enumerate(studies)}
    make_label_set(dataset, "truth", "image", truths, findings=["cardiomegaly"])
    models = [_drafting_model(name, studies, hidden, step) for step, name in enumerate(("first", "second"), 1)]
    command("evaluate", "--dataset", dataset, "--split", "all", "--no-learned-scorers", "--models", *models)
    command("pairs", "--dataset", dataset, "--from-reports", "--subtypes", "cardiomegaly", "--pairs", 12)
    _run(dataset, models[0], studies, hidden)
    finished_experiment(dataset)
    stored_detector(dataset, notes=[SECRET])
    _import(dataset, people["researcher"])
    command("degrade", "blur:1", "--dataset", dataset, "--images", 1)
    RatingRequest(dataset=dataset, mode="scale", name="rating", readers=[colleague]).submit()
    _, to_sign = (enlist(one, one.drafts.get(model=models[0])) for one in hidden[:2])
    sign(to_sign, people["clinician"])
    _overread(dataset, models[0], studies)
    for number, one in enumerate(studies):
        Identity.objects.create(study=one, patient_name=f"{PATIENT}^Ada", patient_id=number, study_uid=f"2.25.{number}")
    Dataset.objects.filter(pk=dataset.pk).update(clinical=True)

    world = World(reader, colleague, study, hidden, people)
    _answers(world, judge)
    _with_drafts(dataset, models, people)
    return world


def change_what_is_hidden(world):
    """Everything about the reader's cases but their images and the reader's own answers."""
    hidden, other = {"study__in": world.hidden}, "Large left pleural effusion. The heart is normal."
    for one in world.hidden:
        read(world.colleague, world.study, one.key, NORMAL | {"findings": other, "impression": other})
    Report.objects.filter(**hidden).update(text=other, findings=other)
    Draft.objects.filter(**hidden).update(findings=other)
    Preference.objects.filter(**hidden).update(scores={"cardiomegaly": -9.0})
    Pair.objects.filter(**hidden).update(stratum="tn", with_finding=other, without_finding=other, usable=True)
    Judgement.objects.filter(**hidden, judge="rules").update(result={"labels": {}, "subtypes": []})
    rows = StudyLabels.objects.filter(**hidden).exclude(label_set__name__startswith="trial/")
    rows.exclude(label_set__source="model").update(labels={"cardiomegaly": "absent"}, subtypes=[])
    rows.filter(label_set__source="model").update(scores={"cardiomegaly": -9.0})


def _drafting_model(name, studies, hidden, step):
    dataset = studies[0].dataset
    model, rows = ReportModel.objects.create(name=name), []
    for number, study in enumerate(studies):
        findings, scores = (
            HEARTS[number * step % 3] + f" {SECRET}." * (study in hidden),
            {"cardiomegaly": number * step % 5},
        )
        Draft.objects.create(model=model, study=study, findings=findings)
        Preference.objects.create(model=model, study=study, scores=scores)
        rows.append(StudyLabels(study=study, scores=scores))
    save_label_set(dataset, name, "model", rows, findings=["cardiomegaly"])
    return model


def _run(dataset, model, studies, hidden):
    asked = TrainingRequest(dataset=dataset, method="sft", start=model, learning_rates=[1e-4]).as_json()
    told = {"result": {"summary": SECRET}, "notes": [SECRET], "error": SECRET, "state": State.FAILED}
    launch = Job.objects.create(kind="train", title="Train", dataset_name=dataset, arguments=asked, **told)
    launch.log.create(text=SECRET)
    given = {"method": "sft", "start": model, "label_set": dataset.label_sets.get(name="rules")}
    run = Run.objects.create(launch=launch, dataset=dataset, settings={"learning_rate": 1e-4}, **given)
    samples = {study.frontal_image.digest: SECRET if study in hidden else "Clear." for study in studies}
    run.folder.path.mkdir(parents=True)
    run.folder.write_metrics([{"step": 1, "samples": samples}])
    run.exported_zip.write_text(SECRET)
    trained = ReportModel.objects.create(
        name="trained", backbone="a/b", adapter="trained", method="sft", dataset=dataset
    )
    trained.lineage = {"run": {"name": str(run), "url": run.get_absolute_url()}}
    trained.save()
    trained.adapter_folder.mkdir()


def _overread(dataset, model, studies):
    made_from = {"model": model, "report_labels": dataset.label_sets.get(name="rules"), "calibrations": {}}
    ranked = dataset.overread_lists.create(findings=["edema"], size=len(studies), finished=timezone.now(), **made_from)
    for study in studies:
        ranked.suspects.create(study=study, chance=0.5, chances={"edema": 0.5})
    model.calibrations.create(finding="edema", dataset=dataset, evidence={"doubt": SECRET})
    dataset.activations.create(model=model, evidence=SECRET, reason="A trial.")


def _import(dataset, user):
    held = picture(settings.FILE_STORE / "source" / "marked.png")
    run = Import.objects.create(
        dataset=dataset, user=user, source=held.parent, folder=held.parent, arguments={"confined": False}
    )
    run.files.create(path=held.name, outcome="held")


def _answers(world, judge):
    """The reader is an adjudicator and an auditor too, of their own cases among others."""
    for one in world.hidden:
        read(world.reader, world.study, one.key, NORMAL | {"findings": "Clear.", "impression": "Normal."})
        read(world.colleague, world.study, one.key, BIG_HEART | {"findings": SECRET, "impression": SECRET})
    answer(Assignment.objects.filter(reader__user=judge).first(), {"cardiomegaly": "uncertain"})
    add_readers(world.study.adjudication, [world.reader])
    audit = AuditRequest(
        dataset=PairSet.objects.get().dataset,
        name="audit",
        readers_per_case=None,
        readers=[world.reader, world.colleague, judge],
    ).submit()
    for assignment in Assignment.objects.filter(case__campaign=audit, reader__user=judge, case__study__in=world.hidden):
        answer(assignment, {"usable": "no", "notes": SECRET})


def _with_drafts(dataset, models, people):
    """Both kinds of study that show drafts. They close, so that the reader is blinded to no more than before."""
    shared = {
        "dataset": dataset,
        "model": models[0],
        "split": "all",
        "readers": [people["judge"], people["radiologist"], people["reader"]],
    }
    rating = DraftRatingRequest(name="drafts", against=models[1], **shared).submit()
    truth = dataset.label_sets.get(name="truth")
    crossed = CrossedStudyRequest(name="crossed", reference=truth, findings=["cardiomegaly"], **shared).submit()
    answers = {
        rating: {"preferred": "a", "signable_a": "yes", "signable_b": "no", "missing_b": SECRET},
        crossed: {"cardiomegaly": "unsure"},
    }
    for campaign, given in answers.items():
        for assignment in Assignment.objects.filter(case__campaign=campaign).exclude(reader__user=people["reader"]):
            store_reading(assignment, given)
        close(campaign)
