"""Making versions of a dataset's images: by importing processed files, or by degrading some."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from errors import UserError
from evaluation.quality.degradations import DEFAULTS, Degradation
from evaluation.quality.matching import match
from evaluation.quality.models import ORIGINAL, Method, Version
from evaluation.quality.versions import brightness, store_version
from jobs.kinds import job_kind
from jobs.models import Plan, Result
from jobs.running import RunningJob
from studies.images.decoding import decode
from studies.images.screening import readable_studies
from studies.importing.sources import checked_source, opened_source, remove_upload
from studies.models import Dataset, Image

USUAL_IMAGES = 20
LONGEST_METHOD_NAME = 60


def plan_degrading(
    dataset: Dataset, degradations: Sequence[str] = DEFAULTS, images: int = USUAL_IMAGES, seed: int = 0
) -> Plan:
    names = list(dict.fromkeys(str(Degradation.parse(name)) for name in degradations))
    if not names or images < 1 or seed < 0:
        raise UserError("Ask for at least one degradation and one image, with a seed of 0 or more.")
    if not dataset.studies.with_frontal().exists():
        raise UserError(f"{dataset} has no frontal images to degrade. Import some first.")
    return degrade.plan(f"Degrade images of {dataset}", dataset_id=dataset.pk, names=names, images=images, seed=seed)


def plan_version_import(
    dataset: Dataset, source: Path, method: str, *, same_scale: bool = False, confined: bool = False
) -> Plan:
    """A `confined` import, as any from a page is, reads only under the import roots."""
    source, method = checked_source(source), method.strip()
    if not 0 < len(method) <= LONGEST_METHOD_NAME or ":" in method or method.lower() == ORIGINAL:
        raise UserError(
            f"Name the method in 1 to {LONGEST_METHOD_NAME} characters, without a colon, and not {ORIGINAL}."
        )
    return import_versions.plan(
        f"Import the {method} versions of {dataset}",
        dataset=dataset.name,
        source=str(source),
        method_name=method,
        same_scale=same_scale,
        confined=confined,
    )


@job_kind("degrade")
def degrade(job: RunningJob, dataset_id: int, names: list[str], images: int, seed: int) -> Result:
    dataset = Dataset.objects.get(pk=dataset_id)
    methods = [Method.objects.get_or_create(dataset=dataset, name=name)[0] for name in names]
    sample, failures = _sample(job, dataset, images, seed), Counter[str]()
    for image_id in job.track("Degrading", sample, len(sample)):
        image = Image.objects.get(pk=image_id)
        finished = set(image.versions.values_list("method", flat=True))
        if not (missing := [method for method in methods if method.pk not in finished]):
            continue
        try:
            original = brightness(decode(image.path))
            for method in missing:
                chance = np.random.default_rng([seed, *f"{image.digest}/{method}".encode()])
                store_version(method, image, Degradation.parse(method.name)(original, chance), original)
        except UserError as error:
            failures[str(error)] += 1
    return _outcome(job, dataset, methods, len(sample) - failures.total(), failures)


@job_kind("import_versions")
def import_versions(
    job: RunningJob, dataset: str, source: str, method_name: str, same_scale: bool, confined: bool
) -> Result:
    target, reasons = Dataset.objects.named(dataset), {}
    with opened_source(job, Path(source), confined) as (tree, not_unpacked):
        method, _ = Method.objects.get_or_create(dataset=target, name=method_name)
        for path in job.track("Importing", tree.paths(), tree.count):
            tree.use(path)
            try:
                found = match(target, tree.file(path), path, same_scale)
                store_version(method, found.image, found.processed, found.original)
            except UserError as error:
                reasons[path] = str(error)
        imported = tree.count - len(reasons)
        reasons |= {file.path: file.reason for file in (*not_unpacked, *tree.left_over())}
    outcome = _outcome(job, target, [method], imported, Counter(reasons.values()))
    remove_upload(Path(source))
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
