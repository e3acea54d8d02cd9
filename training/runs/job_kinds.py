from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.urls import reverse

from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.importing.stored_images import examine_older_images
from studies.models import Dataset, Image, LabelSet
from training.methods import TrainingMethod
from training.runs import launching
from training.runs.exchange import export_folder, export_zip
from training.runs.fitting import register_model, train_folder
from training.runs.models import Run
from training.runs.orders import TrainingConfig
from training.runs.preparing import prepare_folder
from training.runs.rollouts import draw_rollouts


def plan_training(order: TrainingConfig) -> Plan:
    title = f"Train {TrainingMethod(order.method).label} on {Dataset.objects.get(pk=order.dataset_id)}"
    return train.plan(title, order=asdict(order))


@job_kind("train")
def train(job: RunningJob, order: dict[str, Any]) -> Result:
    """Makes what the order lacks, then has each of its runs trained."""
    asked, pair_set, rates = TrainingConfig(**order), None, {}
    examine_older_images(job, Image.objects.filter(study__dataset=asked.dataset_id))
    method, label_set = TrainingMethod(asked.method), launching.ensure_labels(job, asked)
    if method.uses_pairs:
        subtypes, notes = launching.subtypes_for(asked, label_set)
        for note in notes:
            job.note(note)
        if method.uses_hidden_rates:
            rates = launching.ensure_hidden_rates(job, asked, label_set, subtypes)
        pair_set = launching.ensure_pairs(job, asked, label_set, subtypes)
    elif method is TrainingMethod.GRPO:
        job.stage(roll_out.plan("Draw rollouts", order=order, label_set_id=label_set.pk))

    runs = launching.create_runs(job, asked, label_set, pair_set, rates)
    url = reverse("runs:overlay", query={"runs": [run.pk for run in runs]}) if runs[1:] else runs[0].get_absolute_url()
    job.link(url)
    if asked.elsewhere:
        job.stages([plan_export(run) for run in runs])
        return {"runs": [run.pk for run in runs], "url": url, "summary": "Each run's page has its files to download."}

    job.stages([replace(fit.plan(str(run), run_id=run.pk), gpus=asked.gpus) for run in runs])
    for run in runs:
        run.refresh_from_db()  # After a retry, a stage may have ended since they were read.
    best = launching.settle_grid(runs)
    return {
        "model": str(best.model),
        "run": best.pk,
        "models": [str(run.model) for run in runs],
        "losses": [record["loss"] for record in best.folder.metrics()],
        "summary": f"Trained {best.model}.",
        "url": url,
    }


@job_kind("roll_out", Queue.GPU)
def roll_out(job: RunningJob, order: dict[str, Any], label_set_id: int) -> Result:
    model, label_set = ReportModel.objects.get(pk=order["start_id"]), LabelSet.objects.get(pk=label_set_id)
    drawn = draw_rollouts(job, model, label_set, TrainingConfig(**order))
    return {"summary": f"{model} has rollouts for {drawn:,} studies."}


@job_kind("fit", Queue.GPU)
def fit(job: RunningJob, run_id: int) -> Result:
    Run.objects.filter(pk=run_id).update(job=job.row)
    run = Run.objects.get(pk=run_id)
    job.link(run.get_absolute_url())
    order = TrainingConfig(**run.launch.arguments["order"])
    if not run.folder.result_file.exists():
        prepare_folder(job, run, order)
    train_folder(job, run.folder, order.gpus)
    return {"summary": f"Trained {register_model(run)}.", "url": run.get_absolute_url()}


def plan_export(run: Run, destination: Path | None = None) -> Plan:
    """To a folder, or else to a zip that the run's page offers."""
    return export_run.plan(
        f"Export {run}", run_id=run.pk, destination=str(destination.resolve()) if destination else ""
    )


@job_kind("export_run")
def export_run(job: RunningJob, run_id: int, destination: str) -> Result:
    run = Run.objects.get(pk=run_id)
    prepare_folder(job, run, TrainingConfig(**run.launch.arguments["order"]))
    if destination:
        export_folder(job, run, Path(destination))
    else:
        export_zip(job, run)
    return {"summary": "Exported. Train it with `python -m training.trainer FOLDER`.", "url": run.get_absolute_url()}
