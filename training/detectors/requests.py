import shutil
import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Self

from django.db import IntegrityError, transaction

from accounts.models import User
from errors import UserError
from evaluation.references.choices import image_references
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector, Fold
from inference.detectors.operating_points import per_thousand, set_operating_point
from inference.detectors.stored import require_own
from inference.drafts import some_of
from inference.models import ReportModel
from inference.registry import SMOLVLM, bare_model, models_for
from inference.requests import DETECTORS
from jobs.models import ACTIVE, Job, Queue, Result
from jobs.running import RunningJob
from storage.disk_cache import cache_key
from storage.files import written_whole
from studies.findings.store import site_vocabulary
from studies.images.screening import readable_studies
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.requests import LabellingRequest, current_labels
from studies.models import Dataset, Image, LabelSet, Study
from studies.requests import DATASETS
from studies.splits import Split
from training.detectors.config import ENCODER, ITS_LAYERS, SMALL_NETWORK, DetectorConfig, located
from training.detectors.targets import Said
from training.readings import reading_sets, readings_of, why_not_readings
from usecases.forms import launch_page
from usecases.requests import JobRequest, Request, option

if TYPE_CHECKING:
    from training.detectors.examples import Examples


MOST_TO_BLEND = 1000


class OnDatasets(JobRequest):
    queue = Queue.GPU

    datasets: Sequence[Dataset] = option(flag="--dataset", rows=DATASETS)

    def filed_under(self, user: User | None) -> str:
        return self.datasets[0].name

    def labelled_datasets(self, job: RunningJob) -> list[Dataset]:
        job.stages([LabellingRequest(dataset=each).plan() for each in self.datasets if needs_labelling(each)])
        return list(self.datasets)


@launch_page("train-detector", "Training", 50, "Train a detector", main=("datasets", "name", "encoder"))
class DetectorRequest(OnDatasets):
    """Learn from reports to find findings in images, with a probability and a heat map for each."""

    kind = "train_detector"

    name: str = option()
    encoder: str = option(
        "A DINOv2, SigLIP or ViT by its hub name or its folder on the worker, or a backbone's or model's name.",
        default=ENCODER,
    )
    image_size: int | None = option("In pixels.", default=None, empty="The encoder's own, or 224 on a CPU")
    layers: Sequence[int] = option("Of the encoder, whose outputs are used, such as “6 12”.", default=())
    network: str = option(
        f"A hub name, a folder, “encoder” or “none”. By default the encoder on a GPU, else {SMALL_NETWORK}.",
        default="",
        label="Network to fine-tune beside it",
    )
    steps: int | None = option("Of fine-tuning.", default=None, empty="By the number of images")
    seed: int = option(default=0)
    readings: Sequence[str] = option(
        "Label sets of images, which outrank the reports, or “none”.",
        default=(),
        separator="\n",
        empty="All radiologists'",
    )
    before: str = ""
    """The detector that it is to be compared with."""

    def reading_sets(self) -> list[LabelSet]:
        if list(self.readings) in ([], ["none"]):
            return [] if self.readings else [each for dataset in self.datasets for each in reading_sets(dataset)]
        named = list(LabelSet.objects.filter(dataset__in=self.datasets, name__in=self.readings))
        if unknown := set(self.readings) - {each.name for each in named}:
            raise UserError(f"These datasets have no label set {min(unknown)!r}. Name one that labels their images.")
        if unfit := next(filter(why_not_readings, named), None):
            raise UserError(f"{unfit} cannot train a detector: {why_not_readings(unfit)}. Leave it out.")
        return named

    def config(self) -> DetectorConfig:
        return DetectorConfig(self.encoder, self.image_size, list(self.layers), self.network, self.steps, self.seed)

    def validate(self, user: User | None) -> Self:
        if not 0 < len(name := self.name.strip()) <= 200 or not name.isprintable():
            raise UserError("Give the detector a name of 1 to 200 printable characters.")
        if user and Detector.objects.finished().filter(name=name).exists():
            raise UserError(f"There is a detector {name!r} already. Choose another name.")
        for dataset in self.datasets:
            if not dataset.studies.in_split(Split.TRAIN).with_frontal().exists():
                raise UserError(f"{dataset} has no frontal image in its train split. Import some, or leave it out.")
            if not (report_label_set(dataset) or needs_labelling(dataset)):
                raise UserError(f"{dataset} has neither reports nor labels of reports. Import some, or leave it out.")
        self.reading_sets()
        encoder, size = self.encoder, self.image_size
        if model := ReportModel.objects.filter(name=encoder).first() or (
            encoder == SMOLVLM and bare_model(encoder, size)
        ):
            if user and model.pk:
                models_for(user).named(model.name)
            if not model.has_weights:
                raise UserError(f"{model.why_no_weights}, so it has no encoder. Choose another.")
            encoder, size = model.source, size or model.image_size
        layers = self.layers or (ITS_LAYERS if encoder == ENCODER else ())
        config = replace(
            self.config(), encoder=located(encoder), image_size=size, layers=layers, network=located(self.network)
        )
        return replace(self, name=name, datasets=list(dict.fromkeys(self.datasets)), **asdict(config))

    def title(self) -> str:
        return f"Train the detector {self.name}"

    def run(self, job: RunningJob) -> Result:
        from training.detectors.calibrating import calibrate_detector
        from training.detectors.examples import gather_examples

        config = self.config()
        datasets = self.labelled_datasets(job)
        label_sets = [current_labels(job, each.pk) for each in map(report_label_set, datasets) if each]
        read = self.reading_sets()
        readings = {
            study: reading
            for dataset in datasets
            for study, reading in readings_of(dataset, [each for each in read if each.dataset == dataset]).items()
        }
        examples = gather_examples(job, label_sets, site_vocabulary(), self.seed, readings)
        digest = cache_key([each.pk for each in datasets], examples.digest, asdict(config))
        detector = Detector.objects.filter(name=self.name).first()
        if detector and detector.lineage.get("digest") != digest:
            if detector.finished:
                raise UserError(f"There is a detector {self.name!r} from other data or settings. Choose another name.")
            shutil.rmtree(detector.folder, ignore_errors=True)
            detector.delete()
            detector = None
        detector = detector or _fit_and_store(
            job, self.name, label_sets, examples, config, {"digest": digest, "before": self.before}
        )
        if not detector.finished:
            detect_studies(job, detector, Study.objects.filter(dataset__in=datasets).exclude(split=Split.TEST))
            calibrate_detector(job, detector, datasets)
            detector.finished, detector.notes = True, list(dict.fromkeys([*detector.notes, *job.row.notes]))
            detector.save(update_fields=["finished", "notes"])
        return _result(job, detector)


@launch_page("calibrate-detector", "Evaluation", 50, "Calibrate a detector again")
class RecalibrationRequest(OnDatasets):
    """Draw its curves anew: after radiologists have read studies, or for another hospital's dataset."""

    kind = "calibrate_detector"

    detector: Detector = option(flag="DETECTOR", rows=DETECTORS)

    def validate(self, user: User | None) -> Self:
        if user:
            require_own(user, self.detector)
        for dataset in self.datasets:
            references = [each for each in image_references(dataset) if not each.caution]
            if not (references or report_label_set(dataset) or needs_labelling(dataset)):
                raise UserError(f"{dataset} has no reports or labels to calibrate against. Choose another dataset.")
            if not dataset.studies.exclude(split=Split.TEST).with_frontal().exists():
                raise UserError(f"{dataset} has no frontal image outside its test split. Choose another dataset.")
        return replace(self, datasets=list(dict.fromkeys(self.datasets)))

    def title(self) -> str:
        return f"Calibrate the detector {self.detector}"

    def run(self, job: RunningJob) -> Result:
        from training.detectors.calibrating import calibrate_detector

        calibrate_detector(job, self.detector, self.labelled_datasets(job))
        return _result(job, self.detector)


def jobs_reading(datasets: Sequence[Dataset]) -> list[int]:
    """The active ones that train or calibrate on any of these. Each is filed under its first dataset alone."""
    jobs = Job.objects.filter(kind__in=[DetectorRequest.kind, RecalibrationRequest.kind], state__in=ACTIVE)
    return [job.pk for job in jobs if any(dataset.pk in job.arguments["dataset_ids"] for dataset in datasets)]


def _fit_and_store(
    job: RunningJob,
    name: str,
    label_sets: Sequence[LabelSet],
    examples: "Examples",
    recipe: DetectorConfig,
    about: dict[str, str],
) -> Detector:
    from training.detectors.fitting import fit_detector

    datasets = [label_set.dataset for label_set in label_sets]
    network, lineage = fit_detector(
        job, examples, _to_blend_on(job, datasets) or examples.images[:MOST_TO_BLEND], recipe
    )
    lineage |= about | {
        "readings": int((examples.targets.said >= Said.READ_ABSENT).any(axis=1).sum()),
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


class OperatingPointRequest(Request):
    """Set the probability above which a detector's finding is stated, by its specificity."""

    detector: Detector = option(flag="DETECTOR", rows=DETECTORS)
    finding: str = option(flag="FINDING")
    specificity: float = option("Such as 0.9.")

    def validate(self, user: User | None) -> Self:
        if user:
            require_own(user, self.detector)
        return self

    def carry_out(self, user: User | None) -> Result:
        calibration, point = set_operating_point(self.detector, self.finding, self.specificity, user)
        counts = per_thousand(calibration, point)
        return {name: point.estimate(name) for name in ("sensitivity", "specificity")} | {
            "threshold": point.threshold,
            "reference": calibration.reference,
            "per_thousand": counts,
            "summary": f"The operating point now has a specificity of {point.specificity:.1%}. "
            f"Of 1,000 studies, {counts['positives']} have the finding by {calibration.reference}. "
            f"{counts['caught']['value']:.0f} are caught, with {counts['false_alarms']['value']:.0f} false alarms.",
        }
