"""A worklist for the demo, with no training: a simulated model's drafts, and a simulated clinician's signatures."""

import random
from datetime import timedelta

from django.utils import timezone

from accounts.models import User
from evaluation.calibration.calibrating import calibrate
from inference.models import Draft, Preference, ReportModel, store_drafts
from inference.responses import Response
from reporting.review.editing import ReportEdit
from reporting.review.enlisting import enlist
from reporting.review.models import NoDraft, Review
from reporting.review.signing import add_addendum, reject, sign
from reporting.review.suggestions import decide, open_suggestions
from studies.findings import TARGET_FINDINGS, Subtype
from studies.models import Dataset, Study, StudyLabels
from studies.reports.wording import ALL_CLEAR, denial_of, phrase_for, sentence_for
from studies.splits import Split

LISTED = 36
SHARE_SIGNED = 1 / 4
SENSITIVITY = 0.6
SEPARATION = 2.5
"""Between its preferences with and without a finding, in standard deviations."""
NOTE = "Simulated, not trained: its drafts and preferences were made from the phantoms' truth, with random mistakes."
TRACE = "Simulated reasoning. First the size of the heart, then both costophrenic angles, then the lung bases."

Truth = dict[str, Subtype]


def add_reviews(dataset: Dataset, signer: User, chance: random.Random) -> None:
    reference = dataset.label_sets.get(name="truth")
    rows = reference.rows.order_by("study")
    listed = {
        row.study: truth_of(row) for row in rows.filter(study__split=Split.TRAIN).select_related("study")[:LISTED]
    }
    model = ReportModel.objects.create(name=model_name(dataset), dataset=dataset, notes=[NOTE])
    Preference.objects.bulk_create(
        (Preference(model=model, study_id=row.study_id, scores=_preferences(truth_of(row), chance)) for row in rows),
        batch_size=1000,
    )
    calibrate(model, dataset, reference)

    for number, (study, truth) in enumerate(listed.items()):
        if number % 18 == 17:
            review = enlist(study, no_draft=NoDraft.SIMULATED)
        else:
            review = enlist(study, simulated_draft(model, study, truth, number, chance))
        review.arrived = timezone.now() - timedelta(minutes=7 * (len(listed) - number))
        review.save()
        study.report_versions.update(received=review.arrived)  # Or it would pass for one that came from outside since.
        if number < len(listed) * SHARE_SIGNED:
            _report(review, truth, signer, number, chance)


def model_name(dataset: Dataset) -> str:
    return f"{dataset.name}-simulated"


def truth_of(row: StudyLabels) -> Truth:
    return {subtype.finding: subtype for subtype in map(Subtype.parse, row.subtypes)}


def _preferences(truth: Truth, chance: random.Random) -> dict[str, float]:
    return {finding: chance.gauss(SEPARATION * ((finding in truth) - 0.5), 1) for finding in TARGET_FINDINGS}


def _written(stated: Truth) -> tuple[str, str]:
    denials = [denial_of(finding) for finding in (*TARGET_FINDINGS, "pneumothorax") if finding not in stated]
    findings = " ".join([*map(sentence_for, stated.values()), *denials])
    return findings, " ".join(map(phrase_for, stated.values())) or ALL_CLEAR


def simulated_draft(model: ReportModel, study: Study, truth: Truth, number: int, chance: random.Random) -> Draft:
    """It misses findings, and now and then makes up a pneumothorax or a comparison."""
    stated = {finding: subtype for finding, subtype in truth.items() if chance.random() < SENSITIVITY}
    if number % 12 == 3:
        stated["pneumothorax"] = Subtype("pneumothorax", side=chance.choice(("left", "right")))
    findings, impression = _written(stated)
    if number % 6 == 4:
        findings += " The mediastinal contour is unchanged since the prior study."
    trace = TRACE if number % 4 == 3 else ""
    digest = study.frontal_image.digest if study.frontal_image else ""
    store_drafts(model, [({"study_id": study.pk, "image_digest": digest}, Response(findings, impression, trace))])
    return model.drafts.get(study=study, image_digest=digest)


def _report(review: Review, truth: Truth, signer: User, number: int, chance: random.Random) -> None:
    for suggestion in open_suggestions(review):
        decide(
            review, signer, suggestion.omission.finding, accepted=suggestion.omission.finding in truth, simulated=True
        )
    if review.urgent:
        reject(review, signer, "It states findings that are not there", simulated=True)
    report = sign(
        review, signer, ReportEdit(*_written(truth), review.version, seconds=chance.uniform(20, 90)), simulated=True
    )
    if number == 0:
        add_addendum(report, signer, "A simulated addendum: the referring doctor has been told.")
