"""An experiment's figures, with intervals over patients and seeds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.bootstrap import Resamples, Statistic, over_seeds, ratio
from evaluation.calibration.chances import chances_without_image, out_of_fold_chances, top_against_random
from evaluation.reports.metrics.preferences import calibration_errors
from workflows.experiment.design import START, Arm, ExperimentDesign, Replicate
from workflows.experiment.folder import Predictions

Row = dict[str, Any]
Figures = dict[str, Statistic]
DRAFTS_SHOWN = 5


@dataclass(frozen=True)
class Pooled:
    """The outcomes of one arm and seed, over all folds."""

    folds: Sequence[Predictions]

    def __getitem__(self, field: str) -> NDArray[Any]:
        return np.concatenate([getattr(outcome, field) for outcome in self.folds])

    @property
    def fold_numbers(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.folds)), [len(outcome.patients) for outcome in self.folds])

    @property
    def patients(self) -> NDArray[np.int64]:
        """Each fold numbers its own from 0."""
        return self["patients"] * len(self.folds) + self.fold_numbers


def figures_of(pooled: Pooled, resamples: Resamples) -> Figures:
    positive, stated, preferences = pooled["positive"], pooled["in_draft"], pooled["preferences"]

    def share_stated(among: NDArray[np.bool_]) -> Statistic:
        return resamples.mean(np.where(among, stated, np.nan))

    found, positives, calls = resamples.totals(np.column_stack([stated & positive, positive, stated])).T
    return {
        "f1": ratio(2 * found, positives + calls),
        "sensitivity": share_stated(positive),
        "specificity": 1 - share_stated(~positive),
        "auc": resamples.auc(positive, preferences),
        "mild_sensitivity": share_stated(positive & pooled["mild"]),
        "omission_recovery": share_stated(positive & ~pooled["mentioned"]),
        **calibration_errors(resamples, positive, preferences),
    }


def result_rows(design: ExperimentDesign, outcome_of: Callable[[Replicate, Arm], Predictions]) -> list[Row]:
    """A row for each starting model and arm. `from_dpo` is the paired difference from DPO at the same omissions."""
    arms = [*(Arm(START, removal=removal) for removal in design.removals), *design.arms()]
    pooled = {
        arm: [
            Pooled([outcome_of(Replicate(seed, fold, arm.removal), arm) for fold in range(design.folds)])
            for seed in range(design.seeds)
        ]
        for arm in arms
    }
    resamples = Resamples(pooled[arms[0]][0].patients, pooled[arms[0]][0]["weights"])
    figures = {arm: [figures_of(each, resamples) for each in seeds] for arm, seeds in pooled.items()}

    rows = []
    for arm, seeds in figures.items():
        row = asdict(arm) | _drafts(pooled[arm])
        row["hidden_rate"] = float(np.mean([fold.hidden_rate for each in pooled[arm] for fold in each.folds]))
        for metric in seeds[0]:
            most = np.inf if metric == "log_loss" else 1
            row[metric] = over_seeds([each[metric] for each in seeds], most=most).as_json()
        row["by_seed"] = {
            metric: [float(each[metric][0]) for each in seeds] for metric in ("sensitivity", "specificity")
        }
        if arm.method != START and arm != arm.baseline and arm.baseline in figures:
            row["from_dpo"] = _differences(seeds, figures[arm.baseline])
        if arm.rate and (clean := Arm(arm.baseline.method, 0.0)) in figures and arm.removal == clean.removal:
            row["from_clean_dpo"] = _differences(seeds, figures[clean])
        if design.reference_id and design.folds > 1:
            row["overread"] = _overread(pooled[arm])
        rows.append(row)
    return rows


def _differences(first: Sequence[Figures], second: Sequence[Figures]) -> Row:
    return {
        metric: over_seeds([a[metric] - b[metric] for a, b in zip(first, second, strict=True)], least=-1).as_json()
        for metric in ("f1", "sensitivity", "specificity", "auc", "omission_recovery")
    }


def _drafts(seeds: Sequence[Pooled]) -> Row:
    counts = sum((Counter(fold.drafts) for each in seeds for fold in each.folds), Counter[str]())
    garbled = np.concatenate([each["garbled"] for each in seeds])
    return {"drafts": len(garbled), "garbled": int(garbled.sum()), "commonest": counts.most_common(DRAFTS_SHOWN)}


def _overread(seeds: Sequence[Pooled]) -> Row:
    """How well an overread list would find the reports' omissions, by the seeds' mean chance of one."""
    first = seeds[0]
    present, stated, folds = first["positive"][:, None], first["in_report"][:, None], first.fold_numbers
    chances = [
        out_of_fold_chances(each["preferences"][:, None], present, stated, folds, first.patients) for each in seeds
    ]
    omits = (present & ~stated)[:, 0]
    ranked = top_against_random(np.mean(chances, axis=0), omits, first.patients)
    blind = top_against_random(chances_without_image(present, stated, folds), omits, first.patients)
    return {name: figure.as_json() for name, figure in (vars(ranked) | {"without_image": blind.top}).items()}
