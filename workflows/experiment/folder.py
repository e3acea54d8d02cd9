"""An experiment's files. Once it has ended only the outcomes are left, and they name no study."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from training.trainer.folder import RunFolder, read_json, write_json
from workflows.experiment.cohorts import Cohort, CohortMember
from workflows.experiment.design import Arm, Replicate


@dataclass(frozen=True)
class Predictions:
    """What one model made of its test studies, with an entry for each."""

    patients: list[int]
    weights: list[float]
    positive: list[bool]
    mild: list[bool]
    in_report: list[bool]
    mentioned: list[bool]
    in_draft: list[bool]
    garbled: list[bool]
    preferences: list[float]
    drafts: dict[str, int]
    """The commonest ones, with their counts."""
    hidden_rate: float


class ExperimentFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.work = path, path / "work"
        self.phantoms = self.work / "phantoms"
        self.cohorts_file = self.work / "cohorts.json"

    def write_cohorts(self, cohorts: list[Cohort]) -> None:
        def stored(members: list[CohortMember]) -> list[dict[str, object]]:
            return [asdict(each) | {"path": str(each.path)} for each in members]

        write_json(self.cohorts_file, {"folds": [[stored(each.training), stored(each.test)] for each in cohorts]})

    def cohort(self, trial: Replicate) -> Cohort:
        parts = read_json(self.cohorts_file)["folds"][trial.fold]
        return Cohort(*([CohortMember(**each | {"path": Path(each["path"])}) for each in part] for part in parts))

    def run(self, trial: Replicate, arm: Arm) -> RunFolder:
        return RunFolder(self.work / _name(trial, arm))

    def pairs_file(self, trial: Replicate) -> Path:
        return self.run(trial, trial.start).path / "pairs.json"

    def outcome_file(self, trial: Replicate, arm: Arm) -> Path:
        return self.path / f"{_name(trial, arm)}.json"

    def write_outcome(self, trial: Replicate, arm: Arm, outcome: Predictions) -> None:
        write_json(self.outcome_file(trial, arm), asdict(outcome))

    def outcome(self, trial: Replicate, arm: Arm) -> Predictions:
        return Predictions(**read_json(self.outcome_file(trial, arm.trained_as)))

    def discard_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)


def _name(trial: Replicate, arm: Arm) -> str:
    parts = (arm.method, arm.removal, arm.rate, arm.prior and f"prior{arm.prior}", f"seed{trial.seed}")
    return "-".join(str(part) for part in (*parts, f"fold{trial.fold}") if part is not None)
