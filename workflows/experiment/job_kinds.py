from dataclasses import asdict
from typing import Any

from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings.store import site_vocabulary
from studies.importing.stored_images import examine_older_images
from studies.labels.job_kinds import current_labels, plan_labelling
from studies.models import Dataset, Image, LabelSet
from workflows.experiment.design import Arm, ExperimentDesign, Replicate
from workflows.experiment.members import gather_cohorts
from workflows.experiment.models import Experiment


def plan_experiment(design: ExperimentDesign) -> Plan:
    dataset = Dataset.objects.get(pk=design.dataset_id)
    return run_experiment.plan(
        f"Experiment on {dataset}: {site_vocabulary().noun(design.finding)}", design=asdict(design)
    )


@job_kind("experiment")
def run_experiment(job: RunningJob, design: dict[str, Any]) -> Result:
    from workflows.experiment.figures import result_rows

    experiment, _ = Experiment.objects.get_or_create(job=job.row, dataset_id=design["dataset_id"])
    job.link(experiment.get_absolute_url())
    asked, folder = experiment.design, experiment.folder
    if not experiment.method:
        examine_older_images(job, Image.objects.filter(study__dataset=experiment.dataset))
        _choose_studies(job, experiment)

    def plan(trial: Replicate, arm: Arm) -> Plan:
        return run_arm.plan(asked.title(trial, arm), experiment_id=experiment.pk, trial=asdict(trial), arm=asdict(arm))

    job.stages([plan(trial, trial.start) for trial in asked.trials()])
    job.stages([plan(trial, arm) for trial, arm in asked.trainings()])
    job.progress("Computing the figures")
    experiment.results = result_rows(asked, folder.outcome)
    experiment.save(update_fields=["results"])
    folder.discard_work()
    return {"experiment": experiment.pk, "summary": "Every arm has been judged.", "url": experiment.get_absolute_url()}


def _choose_studies(job: RunningJob, experiment: Experiment) -> None:
    design = experiment.design
    labels = current_labels(job, design.labels_id or job.stage(plan_labelling(experiment.dataset))["label_set"])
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


@job_kind("experiment_arm", Queue.GPU)
def run_arm(job: RunningJob, experiment_id: int, trial: dict[str, Any], arm: dict[str, Any]) -> Result:
    from workflows.experiment.arms import TrialRunner

    experiment = Experiment.objects.get(pk=experiment_id)
    runner = TrialRunner(job, experiment, Replicate(**trial))
    if Arm(**arm) == runner.trial.start:
        runner.make_start()
    else:
        runner.run_arm(Arm(**arm))
    return {"summary": "Trained and judged.", "url": experiment.get_absolute_url()}
