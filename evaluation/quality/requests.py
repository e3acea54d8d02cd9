"""Making versions of a dataset's images: by importing processed files, or by degrading some."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from accounts.models import User
from errors import UserError
from evaluation.quality.degradations import DEFAULTS, KINDS, Degradation
from evaluation.quality.matching import match
from evaluation.quality.models import ORIGINAL, Method, Version
from evaluation.quality.versions import brightness, store_version
from jobs.models import Result
from jobs.running import RunningJob
from studies.images.decoding import decode
from studies.images.screening import readable_studies
from studies.importing.sources import checked_source, opened_source, remove_upload, sample_of
from studies.importing.uploads import SourceForm
from studies.models import Dataset, Image
from studies.requests import OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, option

USUAL_IMAGES = 20
LONGEST_METHOD_NAME = 60


@launch_page("degrade", "Data", 71, "Degrade images", button="Degrade")
class DegradingRequest(OnDataset, JobRequest):
    """Make noisy, blurred or compressed versions of some images, for radiologists to rate."""

    kind = "degrade"

    degradations: Sequence[str] = option(
        "Each as KIND:STRENGTH. " + " ".join(f"For {name} it is {kind.strength}." for name, kind in KINDS.items()),
        default=tuple(DEFAULTS),
        flag="KIND:STRENGTH",
        for_flag={"nargs": "*"},
    )
    images: int = option("Those that have other versions come first.", default=USUAL_IMAGES, least=1)
    seed: int = option(default=0, least=0, most=2**63)

    def validate(self, user: User | None) -> Self:
        names = list(dict.fromkeys(str(Degradation.parse(name)) for name in self.degradations or DEFAULTS))
        if not self.dataset.studies.with_frontal().exists():
            raise UserError(f"{self.dataset} has no frontal images to degrade. Import some first.")
        return replace(self, degradations=names)

    def title(self) -> str:
        return f"Degrade images of {self.dataset}"

    def run(self, job: RunningJob) -> Result:
        dataset = self.dataset
        methods = [Method.objects.get_or_create(dataset=dataset, name=name)[0] for name in self.degradations]
        sample, failures = _sample(job, dataset, self.images, self.seed), Counter[str]()
        for image_id in job.track("Degrading", sample, len(sample)):
            image = Image.objects.get(pk=image_id)
            finished = set(image.versions.values_list("method", flat=True))
            if not (missing := [method for method in methods if method.pk not in finished]):
                continue
            try:
                original = brightness(decode(image.path))
                for method in missing:
                    chance = np.random.default_rng([self.seed, *f"{image.digest}/{method}".encode()])
                    store_version(method, image, Degradation.parse(method.name)(original, chance), original)
            except UserError as error:
                failures[str(error)] += 1
        return _outcome(job, dataset, methods, len(sample) - failures.total(), failures)


@launch_page(
    "import-versions", "Data", 70, "Import processed images", button="Import", form=SourceForm,
    preview="quality_rating/import_preview.html",
)  # fmt: skip
class VersionImportRequest(OnDataset, JobRequest):
    """Add reconstructed, denoised or compressed versions of a dataset's images, for radiologists to rate."""

    kind = "import_versions"

    source: str = option("A folder or an archive of files named as their originals.", flag="PATH", on_page=False)
    method: str = option("A name for what made them. Readers never see it.", default="", for_form={"required": True})
    same_scale: bool = option(
        "Each is then shown in its original's window, and not its own.",
        default=False,
        label="Their numbers are on the original's scale",
    )
    confined: bool = False

    def validate(self, user: User | None) -> Self:
        source, method = checked_source(self.source), (self.method or Path(self.source).stem).strip()
        if not 0 < len(method) <= LONGEST_METHOD_NAME or ":" in method or method.lower() == ORIGINAL:
            raise UserError(
                f"Name the method in 1 to {LONGEST_METHOD_NAME} characters, without a colon, and not {ORIGINAL}."
            )
        return replace(self, source=str(source), method=method, confined=self.confined or bool(user))

    def title(self) -> str:
        return f"Import the {self.method} versions of {self.dataset}"

    def preview(self, user: User) -> dict[str, Any]:
        with sample_of(Path(self.source), confined=True) as tree:
            return {"tree": tree}

    def run(self, job: RunningJob) -> Result:
        target, reasons = self.dataset, {}
        with opened_source(job, Path(self.source), self.confined) as (tree, not_unpacked):
            method, _ = Method.objects.get_or_create(dataset=target, name=self.method)
            for path in job.track("Importing", tree.paths(), tree.count):
                tree.use(path)
                try:
                    found = match(target, tree.file(path), path, self.same_scale)
                    store_version(method, found.image, found.processed, found.original)
                except UserError as error:
                    reasons[path] = str(error)
            imported = tree.count - len(reasons)
            reasons |= {file.path: file.reason for file in (*not_unpacked, *tree.left_over())}
        outcome = _outcome(job, target, [method], imported, Counter(reasons.values()))
        remove_upload(Path(self.source))
        return outcome | {"skipped": [{"path": path, "reason": reason} for path, reason in reasons.items()]}


def _sample(job: RunningJob, dataset: Dataset, size: int, seed: int) -> list[int]:
    """Images that have other versions come first, since methods are compared on the images that they share."""
    frontal = list(dataset.studies.with_frontal().order_by("pk").values_list("frontal_image", flat=True))
    random.Random(seed).shuffle(frontal)
    versions = Counter(Version.objects.filter(method__dataset=dataset).values_list("image", flat=True))
    chosen = sorted(frontal, key=lambda image: -versions[image])[:size]
    by_study = {image.study_id: pk for pk, image in Image.objects.only("study").in_bulk(chosen).items()}
    return [by_study[study] for study in readable_studies(job, by_study)]


def _outcome(job: RunningJob, dataset: Dataset, methods: list[Method], images: int, failures: Counter[str]) -> Result:
    """Only reasons and counts go on the job's page: a file's path may name a patient."""
    if not images:
        Method.objects.filter(pk__in=[method.pk for method in methods], versions=None).delete()
        raise UserError(
            f"No image could be used. {next(iter(failures.most_common()), ['There are no files there.'])[0]}"
        )
    for reason, count in failures.most_common(10):
        job.note(f"{count} left out: {reason}")
    names = [method.name for method in methods]
    summary = f"Versions of {images} images: {', '.join(names)}."
    return {"images": images, "methods": names, "summary": summary, "url": f"/datasets/{dataset.pk}/quality/"}
