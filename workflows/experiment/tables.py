"""An experiment's results as tables, for its page and its command alike."""

from dataclasses import dataclass
from typing import Any

from evaluation.bootstrap import excludes_zero
from evaluation.estimates import Estimate
from workflows.experiment.design import Arm
from workflows.experiment.models import Experiment

NAMES = {
    "f1": "F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "omission_recovery": "Omission recovery",
    "mild_sensitivity": "Sensitivity, mild",
    "auc": "Preference AUC",
    "brier": "Brier",
    "log_loss": "Log loss",
    "ece": "ECE",
    "top": "Top tenth",
    "random": "Random tenth",
    "difference": "Difference",
    "without_image": "Top tenth without the image",
}
OF_DRAFTS = ("f1", "sensitivity", "specificity", "omission_recovery")


@dataclass(frozen=True)
class ArmLine:
    arm: Arm
    figures: list[Estimate]
    verdict: str = ""


@dataclass(frozen=True)
class ArmTable:
    title: str
    metrics: list[str]
    lines: list[ArmLine]
    signed: bool = False

    @property
    def header(self) -> list[str]:
        return [NAMES[metric] for metric in self.metrics]


def arm_of(row: dict[str, Any]) -> Arm:
    return Arm(row["method"], row["rate"], row["removal"], row["prior"])


def tables_of(experiment: Experiment) -> list[ArmTable]:
    rows = experiment.results
    tables = (
        _table("Greedy drafts", rows, "", (*OF_DRAFTS, "mild_sensitivity", "auc")),
        _table("Difference from DPO at the same omissions", rows, "from_dpo", (*OF_DRAFTS, "auc")),
        _table("Difference from DPO without omissions", rows, "from_clean_dpo", (*OF_DRAFTS, "auc")),
        _table("Calibration of σ(preference)", rows, "", ("brier", "log_loss", "ece")),
        _table(
            "True omissions in an overread list", rows, "overread", ("top", "random", "difference", "without_image")
        ),
    )
    return [table for table in tables if table.lines]


def method_of(experiment: Experiment) -> str:
    """All that a figure has to name."""
    design, method = experiment.design, experiment.method
    start = f"{method['start']}" + (f" after {design.sft['steps']} steps of SFT" if design.sft else "")
    reports = "one-sentence reports" if design.short_reports else "whole reports"
    judged = f"{design.folds} folds" if design.folds > 1 else f"the {design.split} split"
    return (
        f"Each arm starts from {start}, and trains for {design.settings['steps']} steps of {design.settings['batch']} "
        f"pairs on {reports} of {method['training']:,} studies labelled by {method['labels']}. It is judged against "
        f"{method['reference']} on {method['test']:,} studies of {judged}, {method['positive']:,} of them positive. "
        "The rules label the drafts, and uncertain counts as stated. "
        f"Figures are means over {design.seeds} seed{'s' * (design.seeds > 1)}, "
        "with 95% intervals over seeds and patients."
    )


def _table(title: str, rows: list[dict[str, Any]], key: str, metrics: tuple[str, ...]) -> ArmTable:
    found = [(arm_of(row), row[key] if key else row) for row in rows if not key or key in row]
    defined = [metric for metric in metrics if any(figures[metric]["value"] is not None for _, figures in found)]
    signed, lines = key.startswith("from_"), []
    for arm, figures in found:
        estimates = [Estimate(**figures[metric]) for metric in defined]
        verdict = _verdict(arm, dict(zip(defined, estimates, strict=True))) if signed else ""
        lines.append(ArmLine(arm, estimates, verdict))
    return ArmTable(title, defined, lines, signed)


def _verdict(arm: Arm, differences: dict[str, Estimate]) -> str:
    if arm.trained_as != arm and not any(each.value for each in differences.values()):
        return "Is DPO here"
    shown = [
        f"{NAMES[metric]} {'higher' if (each.value or 0) > 0 else 'lower'}"
        for metric, each in differences.items()
        if excludes_zero(each)
    ]
    return "; ".join(shown) or "No difference shown"
