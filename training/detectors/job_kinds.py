import shutil
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.db import IntegrityError, transaction

from errors import UserError
from evaluation.references.choices import image_references
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector, Fold
from inference.drafts import some_of
from inference.models import ReportModel
from inference.registry import SMOLVLM, bare_model
from jobs.kinds import job_kind
from jobs.models import ACTIVE, Job, Plan, Queue, Result
from jobs.running import RunningJob
from storage.disk_cache import cache_key
from storage.files import written_whole
from studies.findings.store import site_vocabulary
from studies.images.screening import readable_studies
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.job_kinds import current_labels, plan_labelling
from studies.models import Dataset, Image, LabelSet, Study
from studies.splits import Split
from training.detectors.config import ENCODER, ITS_LAYERS, DetectorConfig, located

if TYPE_CHECKING:
    from training.detectors.examples import Examples

MOST_TO_BLEND = 1000


def plan_detector(
    name: str,
    datasets: Sequence[Dataset],
    encoder: str | None = None,
    *,
    image_size: int | None = None,
    layers: Sequence[int] = (),
    network: str = "",
    steps: int | None = None,
    seed: int = 0,
) -> Plan:
    """`encoder` may also name a backbone or a model, whose cached features are used."""
    if not 0 < len(name := name.strip()) <= 200 or not name.isprintable():
        raise UserError("Give the detector a name of 1 to 200 printable characters.")
    for dataset in datasets:
        if not dataset.studies.in_split(Split.TRAIN).with_frontal().exists():
            raise UserError(f"{dataset} has no frontal image in its train split. Import some, or leave it out.")
        if not (report_label_set(dataset) or needs_labelling(dataset)):
            raise UserError(f"{dataset} has neither reports nor labels of reports. Import some, or leave it out.")
    encoder = encoder or ENCODER
    if model := ReportModel.objects.filter(name=encoder).first() or (
        encoder == SMOLVLM and bare_model(encoder, image_size)
    ):
        if not model.backbone:
            raise UserError(f"{model} has only drafts that were made elsewhere, and no encoder. Choose another.")
        encoder, image_size = model.backbone, image_size or model.image_size
    layers = list(layers or (ITS_LAYERS if encoder == ENCODER else ()))
    recipe = DetectorConfig(located(encoder), image_size, layers, located(network), steps, seed)
    dataset_ids = list(dict.fromkeys(dataset.pk for dataset in datasets))
    return train_detector.plan(f"Train the detector {name}", name=name, dataset_ids=dataset_ids, recipe=asdict(recipe))


def plan_recalibration(detector: Detector, datasets: Sequence[Dataset]) -> Plan:
    for dataset in datasets:
        references = [each for each in image_references(dataset) if not each.caution]
        if not (references or report_label_set(dataset) or needs_labelling(dataset)):
            raise UserError(f"{dataset} has no reports or labels to calibrate against. Choose another dataset.")
        if not dataset.studies.exclude(split=Split.TEST).with_frontal().exists():
            raise UserError(f"{dataset} has no frontal image outside its test split. Choose another dataset.")
    dataset_ids = list(dict.fromkeys(dataset.pk for dataset in datasets))
    return recalibrate.plan(f"Calibrate the detector {detector}", detector_id=detector.pk, dataset_ids=dataset_ids)


def jobs_reading(datasets: Sequence[Dataset]) -> list[int]:
    """The active ones that train or calibrate on any of these. Each is filed under its first dataset alone."""
    jobs = Job.objects.filter(kind__in=[train_detector.name, recalibrate.name], state__in=ACTIVE)
    return [job.pk for job in jobs if any(dataset.pk in job.arguments["dataset_ids"] for dataset in datasets)]


@job_kind("train_detector", Queue.GPU)
def train_detector(job: RunningJob, name: str, dataset_ids: list[int], recipe: dict[str, Any]) -> Result:
    from training.detectors.calibrating import calibrate_detector
    from training.detectors.examples import gather_examples

    datasets = _labelled_datasets(job, dataset_ids)
    label_sets = [current_labels(job, each.pk) for each in map(report_label_set, datasets) if each]
    examples = gather_examples(job, label_sets, site_vocabulary(), recipe["seed"])
    digest = cache_key(dataset_ids, examples.digest, recipe)
    detector = Detector.objects.filter(name=name).first()
    if detector and detector.lineage.get("digest") != digest:
        if detector.finished:
            raise UserError(f"There is a detector {name!r} from other data or settings. Choose another name.")
        shutil.rmtree(detector.folder, ignore_errors=True)
        detector.delete()
        detector = None
    detector = detector or _fit_and_store(job, name, label_sets, examples, DetectorConfig(**recipe), digest)
    if not detector.finished:
        detect_studies(job, detector, Study.objects.filter(dataset__in=datasets).exclude(split=Split.TEST))
        calibrate_detector(job, detector, datasets)
        detector.finished, detector.notes = True, list(dict.fromkeys([*detector.notes, *job.row.notes]))
        detector.save(update_fields=["finished", "notes"])
    return _result(job, detector)


@job_kind("calibrate_detector", Queue.GPU)
def recalibrate(job: RunningJob, detector_id: int, dataset_ids: list[int]) -> Result:
    from training.detectors.calibrating import calibrate_detector

    detector = Detector.objects.get(pk=detector_id)
    calibrate_detector(job, detector, _labelled_datasets(job, dataset_ids))
    return _result(job, detector)


def _labelled_datasets(job: RunningJob, dataset_ids: list[int]) -> list[Dataset]:
    datasets = [Dataset.objects.get(pk=pk) for pk in dataset_ids]
    job.stages([plan_labelling(dataset) for dataset in datasets if needs_labelling(dataset)])
    return datasets


def _fit_and_store(
    job: RunningJob,
    name: str,
    label_sets: Sequence[LabelSet],
    examples: "Examples",
    recipe: DetectorConfig,
    digest: str,
) -> Detector:
    from training.detectors.fitting import fit_detector

    datasets = [label_set.dataset for label_set in label_sets]
    network, lineage = fit_detector(
        job, examples, _to_blend_on(job, datasets) or examples.images[:MOST_TO_BLEND], recipe
    )
    lineage |= {
        "digest": digest,
        "label_sets": [
            {"dataset": each.dataset.name, "name": each.name, "version": each.labeler_version} for each in label_sets
        ],
        "images": len(examples.images),
        "patients": len(examples.fold_of),
        "findings": examples.findings,
        "too_few": examples.scarce,
        "settings": asdict(recipe),
    }
    detector = Detector(name=name, encoder=recipe.encoder, weights=f"detectors/{uuid.uuid4().hex}", lineage=lineage)
    links = Detector.fitted_patients.through
    try:
        with transaction.atomic():
            detector.save()
            detector.datasets.set(datasets)
            Fold.objects.bulk_create(
                Fold(detector=detector, patient_id=pk, number=fold) for pk, fold in examples.fold_of.items()
            )
            links.objects.bulk_create(links(detector=detector, patient_id=pk) for pk in examples.fold_of)
            with written_whole(detector.folder) as partial:
                network.save(partial)
    except IntegrityError as error:
        raise UserError(
            f"A detector {name!r} was made meanwhile, or its data has gone. Choose another name."
        ) from error
    return detector


def _to_blend_on(job: RunningJob, datasets: Sequence[Dataset]) -> list[Image]:
    validation = Study.objects.filter(dataset__in=datasets).in_split(Split.VALIDATION).with_frontal()
    readable = readable_studies(job, list(some_of(validation, MOST_TO_BLEND).values_list("pk", flat=True)))
    return list(
        Image.objects.filter(pk__in=Study.objects.filter(pk__in=readable).values("frontal_image")).order_by("pk")
    )


def _result(job: RunningJob, detector: Detector) -> Result:
    vocabulary, calibrations = site_vocabulary(), list(detector.calibrations.all())
    skilled = [each.finding for each in calibrations if each.skilled]
    if any(each.skilled and each.against_reports for each in calibrations):
        job.note(
            "Calibrated against reports, which omit findings: probabilities run low, and some false alarms are true."
        )
    fields = ("skilled", "side_skilled", "grade_skilled", "threshold", "reference", "against_reports")
    return {
        "detector": detector.name,
        "detector_id": detector.pk,
        "findings": {
            each.finding: {name: getattr(each, name) for name in fields} | each.evidence for each in calibrations
        },
        "summary": f"{detector} detects {vocabulary.listed(skilled)}." if skilled else f"{detector} shows no skill.",
        "url": detector.get_absolute_url(),
    }
