"""Training a prepared run, and registering what comes out as a model."""

import socket
import subprocess
import sys
import time
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from django.conf import settings
from django.db import transaction

from errors import UserError
from inference.backbones.location import name_and_revision
from inference.models import ReportModel
from inference.registry import free_name
from jobs.cards import local_gpus
from jobs.running import RunningJob
from storage.shared_cache import shared_cache
from training.runs.config import TrainingConfig
from training.runs.models import Run
from training.trainer.folder import RunFolder, read_json


def train_folder(job: RunningJob, folder: RunFolder, processes: int) -> None:
    if folder.result_file.exists():
        return
    if 0 < len(local_gpus()) < processes:
        raise UserError(f"This run asks for {processes} GPUs and this machine has {len(local_gpus())}. Ask for fewer.")
    if processes > 1:
        _train_in_processes(job, folder, processes)
    else:
        from training.trainer.loop import Trainer

        Trainer(folder, shared_cache(), job).run()


def _train_in_processes(job: RunningJob, folder: RunFolder, processes: int) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        "torch.distributed.run",
        f"--nproc-per-node={processes}",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    cache = [f"--cache={settings.CACHE_FOLDER}", f"--cache-gb={settings.CACHE_BYTES / 2**30}"]
    command = [sys.executable, "-m", *launcher, "-m", "training.trainer", str(folder.path), *cache, "--end-with-input"]
    output = folder.path / "output.log"
    with (
        output.open("w") as file,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file) as trainers,
    ):
        try:
            while trainers.poll() is None:
                job.progress(**read_json(folder.status_file) or {"activity": "Starting"})
                time.sleep(1)
        finally:
            trainers.terminate()
    lines = output.read_text(errors="replace").splitlines()
    job.log("\n".join(lines[-200:]))
    if trainers.returncode:
        causes = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
        raise UserError(causes[0] if causes else "A training process failed. The job's log has its output.")


@transaction.atomic
def register_model(run: Run) -> ReportModel:
    run = Run.objects.select_for_update().get(pk=run.pk)
    if run.model:
        return run.model
    config = TrainingConfig.of(run)
    stem = config.name or f"{run.dataset.name.replace('/', '-')}-{run.method}"
    name = free_name(wanted := f"{stem} ({run.variant})" if run.variant else stem)
    if config.name and name != wanted:
        run.notes.append(f"The name {wanted!r} was taken while this trained, so the model is called {name!r}.")
    revision = name_and_revision(run.folder.recipe().backbone)[1] or run.start.revision
    as_trained = {"prompt": read_json(run.folder.result_file).get("prompt"), "revision": revision}
    run.model = model = ReportModel.objects.create(
        name=name,
        **run.start.inheritance() | as_trained,
        parent=run.start,
        method=run.method,
        adapter=str(run.folder.adapter.relative_to(settings.FILE_STORE)),
        dataset=run.dataset,
        lineage=_lineage(run, config),
        notes=run.notes,
    )
    run.save(update_fields=["model", "notes"])
    model.fitted_patients.set(run.fitted_patients.values_list("pk", flat=True))
    if run.hidden_rates and config.rate_source != "bbe" and config.rate_reference:
        model.rate_references.add(config.rate_reference)
    return model


def _lineage(run: Run, config: TrainingConfig) -> dict[str, Any]:
    result, labels = read_json(run.folder.result_file), run.label_set
    lineage = {
        "run": {"name": str(run), "url": run.get_absolute_url()},
        "label_set": " ".join(
            filter(None, (labels.name, labels.labeler_version and f"version {labels.labeler_version}"))
        ),
        "examples": len(run.folder.examples("train")),
        "readings": len({example.digest for example in run.folder.examples("train") if example.read}),
        "settings": run.settings,
        "step": result["step"],
        "precision": result["precision"],
        "versions": {"overread": _own_version(), **result["versions"]},
    }
    if run.pair_set:
        lineage["pairs"] = {"name": str(run.pair_set), "url": run.pair_set.get_absolute_url()}
    if run.hidden_rates:
        lineage |= {"hidden_rates": run.hidden_rates, "rate_source": config.origin_of_rates}
    return lineage


def _own_version() -> str:
    try:
        return version("overread")
    except PackageNotFoundError:
        return "an uninstalled checkout"
