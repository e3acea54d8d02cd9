"""A run leaves as a folder that needs no database, and comes back as the `result.zip` that the trainer writes."""

import json
import shutil
import tempfile
import zipfile
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from PIL import Image

from accounts.models import User
from errors import UserError
from inference.inputs import ImageFile
from inference.models import ReportModel
from jobs.running import RunningJob
from storage.files import MAX_UNPACKING_RATIO, require_vacant, written_whole
from studies.access import datasets_for
from studies.images.decoding import decode
from training.runs.fitting import register_model
from training.runs.models import Run
from training.trainer.folder import PARTS, RESULT_FILES, RunFolder

RESULT_KEYS = {"run", "step", "validation_loss", "validation_f1", "precision", "versions"}


def export_folder(job: RunningJob, run: Run, destination: Path) -> None:
    """Images go as the model sees them, in PNG files that carry no header."""
    require_vacant(destination)
    parts = {name: run.folder.examples(name) for name in PARTS}
    images = {image.digest: image.path for each in chain(*parts.values()) for image in each.input.images.values()}
    with written_whole(destination) as partial:
        (partial / "images").mkdir(parents=True)
        for digest, path in job.track("Copying images", images.items(), len(images)):
            Image.fromarray(decode(path).display()).save(partial / "images" / f"{digest}.png", compress_level=1)
        exported = RunFolder(partial)
        for name, examples in parts.items():
            exported.write_examples(name, (replace(each, input=each.input.with_paths(_in_export)) for each in examples))
        if run.folder.start.exists():
            shutil.copytree(run.folder.start, exported.start)
        exported.write_recipe(run.folder.recipe())


def _in_export(image: ImageFile) -> Path:
    return Path(f"images/{image.digest}.png")


def export_zip(job: RunningJob, run: Run) -> None:
    with tempfile.TemporaryDirectory(dir=run.folder.path) as scratch:
        export_folder(job, run, Path(scratch) / f"run-{run.pk}")
        with written_whole(run.exported_zip) as partial, zipfile.ZipFile(partial, "w") as archive:
            for path in sorted(Path(scratch).rglob("*")):
                archive.write(path, path.relative_to(scratch))


def import_result(file: Path | IO[bytes], user: User | None = None) -> ReportModel:
    """Only the files that a result is known to have are read, whatever else the archive holds."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = [archive.getinfo(name) for name in RESULT_FILES]
            if any(member.file_size > MAX_UNPACKING_RATIO * max(member.compress_size, 1000) for member in members):
                raise UserError(f"The result unpacks to more than {MAX_UNPACKING_RATIO} times its size. Copy it again.")
            contents = {member.filename: archive.read(member) for member in members}
        result = json.loads(contents["result.json"])
        if not result.keys() >= RESULT_KEYS:
            raise KeyError
    except (OSError, KeyError, ValueError, AttributeError, zipfile.BadZipFile) as error:
        raise UserError(
            "That is no finished run. Give the result.zip that the trainer wrote, or its folder."
        ) from error
    runs = Run.objects.filter(dataset__in=datasets_for(user)) if user else Run.objects.all()
    run = next((run for run in runs.only("key") if run.key.hex == result["run"]), None)
    if run is None:
        raise UserError("That run was not exported from here, or is of a dataset that you were not given.")
    if run.model or (run.job and run.job.is_active):
        raise UserError(
            f"{run} {'already has its model' if run.model else 'is being trained here'}. Nothing was changed."
        )
    for name, content in contents.items():
        with written_whole(run.folder.path / name) as partial:
            partial.write_bytes(content)
    return register_model(run)
