"""Whether a model has seen the patients that it is judged on."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from inference.models import ReportModel
from jobs.errors import UserError
from jobs.running import RunningJob
from studies.importing.stored_images import examine_older_images
from studies.models import Dataset, Image, Import, LabelSet, Patient, Study


def leaked_patients(model: ReportModel, dataset: Dataset, studies: QuerySet[Study]) -> int:
    """How many of these studies' patients the model, its ancestors or their hidden rates were fitted on.

    In whichever dataset, a patient is known by their key. Under another key, they are known by an image's pixels.
    """
    fitted = _fitted_patients(model)
    seen, own = Image.objects.filter(study__patient__in=fitted), Image.objects.filter(study__dataset=dataset)
    pixels = seen.exclude(pixel_digest="").values("pixel_digest")
    ways = (
        Q(key__in=_known_by_key_in(dataset, fitted).values("key")),
        Q(pk__in=own.filter(pixel_digest__in=pixels).values("study__patient")),
        Q(pk__in=own.filter(digest__in=seen.values("digest")).values("study__patient")),
    )
    patients = dataset.patients.filter(pk__in=Study.objects.filter(pk__in=studies.values("pk")).values("patient"))
    # One query each: Postgres would run an OR of large subqueries once for every row.
    return len({pk for way in ways for pk in patients.filter(way).values_list("pk", flat=True)})


def examine_for_leakage(job: RunningJob, models: Sequence[ReportModel], dataset: Dataset) -> None:
    """Images that an older release stored need the digest of their pixels before they can be compared."""
    for model in models:
        examine_older_images(job, Image.objects.filter(study__patient__in=_fitted_patients(model)))
    examine_older_images(job, Image.objects.filter(study__dataset=dataset))


def _fitted_patients(model: ReportModel) -> QuerySet[Patient]:
    links = ReportModel.fitted_patients.through.objects.filter(reportmodel__in=model.ancestry())
    return Patient.objects.filter(pk__in=links.values("patient"))


def _known_by_key_in(dataset: Dataset, patients: QuerySet[Patient]) -> QuerySet[Patient]:
    """A plain number holds within its public collection alone: NIH's patient 211 is not Open-i's."""
    alike = Import.objects.filter(layout__in=dataset.imports.values("layout")).values_list("dataset", flat=True)
    return patients.filter(Q(dataset__in={dataset.pk, *alike}) | ~Q(key__regex=r"^[0-9]+$"))


def refuse_leakage(models: Sequence[ReportModel], dataset: Dataset, studies: QuerySet[Study]) -> None:
    for model in models:
        if patients := leaked_patients(model, dataset, studies):
            raise UserError(
                f"{model}, its ancestors or its hidden rates were fitted on {patients:,} of these patients. "
                "Choose another split or dataset, or allow leakage (--allow-leakage) to have every figure marked."
            )


def took_rates_from(model: ReportModel, reference: LabelSet) -> bool:
    return ReportModel.objects.filter(pk__in=[each.pk for each in model.ancestry()], rate_references=reference).exists()
