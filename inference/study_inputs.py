"""From stored studies to what a model is shown of them. Training, evaluation and the clinic all ask here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import time
from textwrap import shorten
from typing import Any

from django.apps import apps

from inference.inputs import ModelInput
from inference.models import FromInput, ReportModel
from storage.batching import batches
from studies.models import Conflict, Image, Study
from studies.reports.sections import section_text

STUDIES_PER_QUERY = 500
LONGEST_INDICATION, LONGEST_PRIOR_REPORT = 400, 2000


def inputs_of(takes: Collection[str], studies: Sequence[Study]) -> dict[int, ModelInput]:
    """By id, for those with a frontal image. What a study lacks is left out of its input."""
    laterals = _laterals(studies) if "lateral" in takes else {}
    priors = _priors(studies) if {"prior_image", "prior_report"} & set(takes) else {}
    found = {}
    for study in studies:
        prior = priors.get(study.pk)
        prior_image = prior.frontal_image if prior and "prior_image" in takes else None
        prior_report = _report_of(prior) if prior and "prior_report" in takes else ""
        if study.frontal_image:
            found[study.pk] = ModelInput(
                study.frontal_image,
                laterals.get(study.pk),
                prior_image,
                _cut(study.clinical_notes, LONGEST_INDICATION) if "indication" in takes else "",
                prior_report,
                study_id=study.pk,
                prior_id=prior.pk if prior and (prior_image or prior_report) else None,
            )
    return found


def each_input(takes: Collection[str], study_ids: Iterable[int]) -> Iterator[ModelInput]:
    for ids in batches(study_ids, STUDIES_PER_QUERY):
        studies = Study.objects.filter(pk__in=ids).select_related("frontal_image").order_by("pk")
        yield from inputs_of(takes, list(studies)).values()


def is_before(one: Study, other: Study) -> bool:
    """False where a missing date or time leaves it open."""
    if one.date and one.date == other.date:
        return bool(one.time and other.time and one.time < other.time)
    return bool(one.date and other.date and one.date < other.date)


def flag_changed_inputs(model: ReportModel, study_ids: Iterable[int]) -> None:
    """Marks what the model made of these studies as out of date, or as current again."""
    kinds: list[Any] = [kind for kind in apps.get_models() if issubclass(kind, FromInput)]
    for lot in batches(each_input(model.inputs, study_ids) if model.inputs else (), STUDIES_PER_QUERY):
        present = {shown.study_id: shown.extra_digest for shown in lot}
        for kind in kinds:
            rows = kind.objects.filter(model__in={model, model.language_model}, study__in=present).exclude(
                image_digest=""
            )
            stored = rows.values_list("pk", "study", "extra_digest", "extra_changed")
            wrong = [(pk, flag) for pk, study, digest, flag in stored if flag != (digest != present[study])]
            for flag in {flag for _, flag in wrong}:
                rows.filter(pk__in=[pk for pk, own in wrong if own == flag]).update(extra_changed=not flag)


def follow_sources(studies: list[int]) -> None:
    """A study is also an input of its patient's later ones."""
    if models := [model for model in ReportModel.objects.defer("lineage") if model.inputs]:
        patients = Study.objects.filter(pk__in=studies).values("patient")
        related = list(Study.objects.filter(patient__in=patients).values_list("pk", flat=True))
        for model in models:
            flag_changed_inputs(model, related)


def _laterals(studies: Sequence[Study]) -> dict[int, Image]:
    images = Image.objects.filter(study__in=studies, is_chest=True, rank__lt=Image.Rank.ANALYSIS)
    best_last = images.order_by("-rank", "view", "-key")
    return {image.study_id: image for image in best_last if image.view == "lateral" or image.looks_lateral}


def _priors(studies: Sequence[Study]) -> dict[int, Study]:
    """The patient's latest earlier chest. None while it is in question whose either study is."""
    own = Study.objects.filter(patient__in={study.patient_id for study in studies}).with_frontal().exclude(date=None)
    candidates = list(own.select_related("frontal_image", "report", "signed_text"))
    disputed, by_patient = Conflict.objects.disputing([*studies, *candidates]), defaultdict(list)
    for each in sorted(candidates, key=lambda each: (each.date, each.time or time.min, each.key), reverse=True):
        if each.pk not in disputed:
            by_patient[each.patient_id].append(each)
    earlier = {
        study.pk: next((each for each in by_patient[study.patient_id] if is_before(each, study)), None)
        for study in studies
        if study.pk not in disputed
    }
    return {pk: prior for pk, prior in earlier.items() if prior}


def _report_of(study: Study) -> str:
    """What was signed here, else what was imported, with its addenda."""
    report = getattr(study, "signed_text", None) or getattr(study, "report", None)
    return _cut(section_text(report.text, "report"), LONGEST_PRIOR_REPORT) if report else ""


def _cut(text: str, longest: int) -> str:
    return shorten(text, longest, placeholder="")
