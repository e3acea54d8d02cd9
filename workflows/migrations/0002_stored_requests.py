"""A job's arguments become its request, and a stage is found by its key."""

import json
from typing import Any

from django.db import migrations

NESTED = {"train": "order", "pairs": "recipe", "experiment": "design"}
RENAMED = {
    "import_labels": {"dataset_name": "dataset"},
    "demo": {"dataset_name": "dataset"},
    "degrade": {"names": "degradations"},
    "import_versions": {"method_name": "method"},
    "scar_check": {"findings": "subtypes"},
    "export_run": {"run_id": "training_id"},
    "roll_out": {"order": "config"},
}
DATASET_BY_NAME = ("attach_table", "import_versions", "pull_studies", "export_reports", "send_reports")
TOLD_APART_BY = {
    "label_reports": ("dataset_id", "labeler", "section"),
    "write_drafts": ("model_id",),
    "train": ("method",),
    "fit": ("run_id",),
    "export_run": ("training_id",),
    "experiment_arm": ("trial", "arm"),
}


def as_request(kind: str, old: dict[str, Any], datasets: dict[str, int], label_sets: dict[int, int]) -> dict[str, Any]:
    new = {RENAMED.get(kind, {}).get(name, name): value for name, value in old.items()}
    new |= new.pop(NESTED.get(kind, ""), {})
    if kind in DATASET_BY_NAME:
        new["dataset_id"] = datasets.get(new.pop("dataset"), 0)
    if kind in ("hidden_rates", "scar_check"):
        new["dataset_id"] = label_sets.get(new["label_set_id"], 0)
    if kind == "hidden_rates":
        new["source"] = "bbe" if new["model_id"] else "radiologists"
    elif kind == "import_studies":
        new["split"] = "own" if new.pop("own_split") else "patient"
    elif kind in ("train", "roll_out"):
        config = new.get("config", new)
        config["ignore_uncertain"] = not config.pop("uncertain_is_stated")
    elif kind == "score_model":
        new["classes"] = [f"{name}={finding}" for name, finding in new.pop("mapping").items()]
    elif kind == "pairs":
        del new["llm_model"]  # Always empty: the job asks the endpoint.
    elif kind == "pipeline":
        new |= new.pop("overrides")
    elif kind == "try_demo":
        new = {"dataset": "demo", "studies": 400, "seed": 0}
    return new


def store_requests(apps: Any, editor: Any) -> None:
    def rows(label: str) -> Any:
        return apps.get_model(label).objects.using(editor.connection.alias)

    datasets = dict(rows("studies.Dataset").values_list("name", "pk"))
    label_sets = dict(rows("studies.LabelSet").values_list("pk", "dataset"))
    models, keys = set(rows("inference.ReportModel").values_list("name", flat=True)), set()
    rows("jobs.Job").filter(kind="label_reports_by_model").update(kind="label_reports")
    for job in rows("jobs.Job").iterator():
        job.arguments = as_request(job.kind, job.arguments, datasets, label_sets)
        key = json.dumps([job.kind, *map(job.arguments.get, TOLD_APART_BY.get(job.kind, ()))], sort_keys=True)
        if job.parent_id and (job.parent_id, key) not in keys:
            job.stage_key = key
            keys.add((job.parent_id, key))
        job.save(update_fields=["arguments", "stage_key"])
        if job.kind == "train" and job.result.get("model") not in (None, *models):
            while job:
                rows("jobs.Job").filter(pk=job.pk).update(orphaned=True)
                job = job.parent
    for run in rows("studies.Import").filter(arguments__has_key="own_split").iterator():
        run.arguments = as_request("import_studies", run.arguments, datasets, label_sets)
        run.save(update_fields=["arguments"])


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0001_initial"),
        ("jobs", "0002_stage_keys"),
        ("studies", "0008_skipped_reports"),
        ("inference", "0004_guidance"),
    ]

    operations = [migrations.RunPython(store_requests, migrations.RunPython.noop)]
