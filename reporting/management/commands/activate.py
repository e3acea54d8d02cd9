from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from errors import UserError
from evaluation.calibration.requests import CalibrationRequest
from inference.models import ReportModel, active_model
from inference.registry import model_or_backbone
from jobs import lifecycle
from jobs.inline import run_inline
from reporting.activation.requests import ActivationRequest, undo
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Makes a model the one that drafts a dataset's new studies. Without a model, shows the choices so far."

    def add_arguments(self, parser: ArgumentParser) -> None:
        change = parser.add_mutually_exclusive_group()
        change.add_argument("model", nargs="?", help="a model, or a backbone's hub name or folder")
        change.add_argument("--undo", action="store_true", help="go back to the choice before the latest")
        change.add_argument("--none", action="store_true", help="put new studies on the worklist without drafts")
        add_dataset_argument(parser)
        parser.add_argument("--reason", default="", help="needed if the model is worse, or was never evaluated")
        parser.add_argument("--queue", action="store_true", help="leave a first calibration to the workers")

    def run(self, **options: Any) -> dict[str, Any]:
        dataset, notes = Dataset.objects.named(options["dataset"]), []
        if options["undo"]:
            record(None, Action.CHANGED, f"Undid activation {undo(dataset).pk}", dataset=dataset)
        elif options["model"] or options["none"]:
            model = model_or_backbone(options["model"]) if options["model"] else None
            ActivationRequest(dataset=dataset, model=model, reason=options["reason"]).submit()
            record(None, Action.CHANGED, f"Made {model or 'no model'} active", dataset=dataset)
            if model and not (model.endpoint or model.calibrations.exists()):
                notes = self._calibrate(model, dataset, options["queue"])
        active = active_model(dataset)
        history = [
            {
                "model": each.model.name if each.model else None,
                "time": each.created.isoformat(timespec="seconds"),
                "undone": bool(each.undone),
                "evidence": each.evidence,
                "reason": each.reason,
            }
            for each in dataset.activations.select_related("model")
        ]
        return {"active": active.name if active else None, "history": history, "notes": notes}

    def _calibrate(self, model: ReportModel, dataset: Dataset, queue: bool) -> list[str]:
        try:
            plan = CalibrationRequest.first(model, dataset).plan()
            if queue:
                return [f"Job {lifecycle.create_unless_active(plan, dataset_name=dataset.name).pk} calibrates it."]
            result = run_inline(plan, dataset_name=dataset.name)
        except UserError as error:
            return [f"It suggests nothing until it is calibrated. {error}"]
        return [result["summary"], *result["notes"]]

    def describe(self, result: Any) -> str:
        rows = [
            (each["time"], each["model"] or "none", "yes" * each["undone"], " ".join(each["reason"].split()))
            for each in result["history"]
        ]
        evidence = next((each["evidence"] for each in result["history"] if not each["undone"]), "")
        table = text_table(("time", "model", "undone", "reason"), rows) + "\n\n" if rows else ""
        return f"{table}Active: {result['active'] or 'no model'}. {evidence}".strip()
