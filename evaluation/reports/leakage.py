"""Whether a model has seen the patients that it is judged on."""

from collections.abc import Sequence

from django.db.models import QuerySet

from errors import UserError
from inference.models import ReportModel
from jobs.running import RunningJob
from studies.importing.stored_images import examine_older_images
from studies.models import Dataset, Image, LabelSet, Patient, Study
from studies.patients.overlap import same_patients


def leaked_patients(model: ReportModel, dataset: Dataset, studies: QuerySet[Study]) -> int:
    """How many of these studies' patients the model, its ancestors or their hidden rates were fitted on."""
    return len({own for own, _ in same_patients(dataset, studies, _fitted_patients(model))})


def examine_for_leakage(job: RunningJob, models: Sequence[ReportModel], dataset: Dataset) -> None:
    """Images that an older release stored need the digest of their pixels before they can be compared."""
    for model in models:
        examine_older_images(job, Image.objects.filter(study__patient__in=_fitted_patients(model)))
    examine_older_images(job, Image.objects.filter(study__dataset=dataset))


def _fitted_patients(model: ReportModel) -> QuerySet[Patient]:
    links = ReportModel.fitted_patients.through.objects.filter(
        reportmodel__in=[each.pk or 0 for each in model.ancestry()]
    )
    return Patient.objects.filter(pk__in=links.values("patient"))


def refuse_leakage(models: Sequence[ReportModel], dataset: Dataset, studies: QuerySet[Study]) -> None:
    for model in models:
        if patients := leaked_patients(model, dataset, studies):
            raise UserError(
                f"{model}, its ancestors or its hidden rates were fitted on {patients:,} of these patients. "
                "Choose another split or dataset, or allow leakage to have every figure marked."
            )


def took_rates_from(model: ReportModel, reference: LabelSet) -> bool:
    return ReportModel.objects.filter(pk__in=[each.pk for each in model.ancestry()], rate_references=reference).exists()
