"""An experiment whose outcomes are written by hand."""

from dataclasses import asdict

import numpy as np

from jobs.models import Job, State
from workflows.experiment.design import ExperimentDesign
from workflows.experiment.figures import result_rows
from workflows.experiment.folder import Predictions
from workflows.experiment.models import Experiment

SETTINGS = {"steps": 1, "batch": 2}
DESIGN = ExperimentDesign(
    0, "edema", 0, 0, None, ["dpo", "pu-dpo"], [0.0, 0.3], [], False, 2, 1, "test", 0, 0, True, None, SETTINGS
)
FOUND_AND_INVENTED = {
    ("start", None): (20, 0),
    ("dpo", 0.0): (80, 20),
    ("dpo", 0.3): (50, 10),
    ("pu-dpo", 0.3): (70, 10),
}


def outcome(_trial, arm):
    """Of 100 positives, the first 80 mild, and 100 negatives. The reports omit the first 40 positives."""
    index, (found, invented) = np.arange(200), FOUND_AND_INVENTED[arm.trained_as.method, arm.rate]
    stated = (index < found) | (index >= 200 - invented)
    in_report = ((index >= 40) & (index < 100)).tolist()
    truth = (index.tolist(), [1.0] * 200, (index < 100).tolist(), (index < 80).tolist(), in_report, in_report)
    return Predictions(*truth, stated.tolist(), [False] * 200, np.where(stated, 1.0, -1.0).tolist(), {"Clear.": 200}, 0)


def finished_experiment(dataset):
    ended = {"dataset_name": dataset, "arguments": asdict(DESIGN), "state": State.DONE}
    job = Job.objects.create(kind="experiment", title="Experiment", **ended)
    method = {"start": "first", "labels": "truth", "reference": "truth", "training": 2, "test": 200, "positive": 100}
    return Experiment.objects.create(dataset=dataset, job=job, method=method, results=result_rows(DESIGN, outcome))
