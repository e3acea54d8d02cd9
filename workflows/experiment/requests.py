from dataclasses import asdict
from typing import Any

from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings.store import site_vocabulary
from studies.importing.stored_images import examine_older_images
from studies.labels.requests import LabellingRequest, current_labels
from studies.models import Image, LabelSet
from usecases.forms import launch_page
from usecases.requests import JobRequest
from workflows.experiment.design import Arm, Replicate
from workflows.experiment.members import gather_cohorts
from workflows.experiment.models import Experiment
from workflows.experiment.planning import ExperimentConfig


@launch_page(
    "experiment",
    "Training",
    20,
    "Run the omission experiment",
    main=("dataset", "finding", "rates", "methods", "seeds"),
)
class ExperimentRequest(ExperimentConfig, JobRequest):
    """Remove a finding from some reports, train each method on them, and test on clean labels."""

    kind, is_repeated = "experiment", False

    def title(self) -> str:
        return f"Experiment on {self.dataset}: {site_vocabulary().noun(self.finding)}"

    def run(self, job: RunningJob) -> Result:
        from workflows.experiment.figures import result_rows

        experiment, _ = Experiment.objects.get_or_create(job=job.row, dataset=self.dataset)
        job.link(experiment.get_absolute_url())
        asked, folder = experiment.design, experiment.folder
        if not experiment.method:
            examine_older_images(job, Image.objects.filter(study__dataset=experiment.dataset))
            _choose_studies(job, experiment)

        def plan(trial: Replicate, arm: Arm) -> Plan:
            return run_arm.plan(
                asked.title(trial, arm), experiment_id=experiment.pk, trial=asdict(trial), arm=asdict(arm)
            )

        job.stages([plan(trial, trial.start) for trial in asked.trials()])
        job.stages([plan(trial, arm) for trial, arm in asked.trainings()])
        job.progress("Computing the figures")
        experiment.results = result_rows(asked, folder.outcome)
        experiment.save(update_fields=["results"])
        folder.discard_work()
        return {
            "experiment": experiment.pk,
            "summary": "Every arm has been judged.",
            "url": experiment.get_absolute_url(),
        }


def _choose_studies(job: RunningJob, experiment: Experiment) -> None:
    design = experiment.design
    labels = current_labels(
        job, design.labels_id or job.stage(LabellingRequest(dataset=experiment.dataset).plan())["label_set"]
    )
    cohorts = gather_cohorts(job, design, labels, experiment.folder.phantoms)
    experiment.folder.write_cohorts(cohorts)
    if design.seeds == 1:
        job.note("With one seed the intervals hold the choice of patients alone, not the luck of training.")
    reference = LabelSet.objects.filter(pk=design.reference_id or 0).first()
    experiment.method = {
        "start": str(ReportModel.objects.get(pk=design.start_id)),
        "labels": labels.marked_name,
        "reference": (reference or labels).marked_name,
        "training": round(sum(len(each.training) for each in cohorts) / len(cohorts)),
        "test": sum(len(each.test) for each in cohorts),
        "positive": sum(bool(member.positive) for each in cohorts for member in each.test),
    }
    experiment.save(update_fields=["method"])


@job_kind("experiment_arm", Queue.GPU, told_apart_by=("trial", "arm"))
def run_arm(job: RunningJob, experiment_id: int, trial: dict[str, Any], arm: dict[str, Any]) -> Result:
    from workflows.experiment.arms import TrialRunner

    experiment = Experiment.objects.get(pk=experiment_id)
    runner = TrialRunner(job, experiment, Replicate(**trial))
    if Arm(**arm) == runner.trial.start:
        runner.make_start()
    else:
        runner.run_arm(Arm(**arm))
    return {"summary": "Trained and judged.", "url": experiment.get_absolute_url()}
