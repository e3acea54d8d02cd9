"""GRPO's examples: four responses to each image, with their rewards."""

from functools import partial

from evaluation.reports import rewards
from evaluation.reports.rewards import Reward
from evaluation.reports.scorers.scorer import ScorerUnavailable
from inference.models import SOURCE_FIELDS, ReportModel, sources_of
from inference.registry import load
from inference.responses import Response
from inference.sampling import Sampling
from inference.study_inputs import each_input
from jobs.running import RunningJob
from studies.findings.store import site_vocabulary
from studies.images.screening import readable_studies
from studies.models import LabelSet, Study
from studies.splits import Split
from training.batches import Example
from training.pairs.config import TEMPERATURE, TOP_P
from training.presets import Settings
from training.runs.config import TrainingConfig
from training.runs.examples import Examples, most_studies, reported_studies, with_inputs, with_studies
from training.runs.models import Rollouts, Run

GROUP = 4


def studies_to_roll_out(label_set: LabelSet, config: TrainingConfig, split: Split) -> list[Study]:
    settings = Settings(**config.settings)
    chosen = reported_studies(label_set, split, config)[: most_studies(settings, split)]
    return [study for _, study in with_studies(chosen[: settings.steps * settings.batch or None])]


def draw_rollouts(job: RunningJob, model: ReportModel, label_set: LabelSet, config: TrainingConfig) -> int:
    seed = config.settings["seed"]
    drawn = set(model.rollouts.current().filter(seed=seed).values_list("study", flat=True))
    studies = [
        study for split in (Split.TRAIN, Split.VALIDATION) for study in studies_to_roll_out(label_set, config, split)
    ]
    lacking = set(readable_studies(job, [study.pk for study in studies])) - drawn
    if inputs := list(each_input(model.inputs, sorted(lacking))):
        job.progress("Loading the model")
        with load(model) as generator:
            job.progress("Drawing rollouts", done := 0, len(inputs))
            for answers in generator.answer(inputs, Sampling(GROUP, TEMPERATURE, TOP_P, seed)):
                rows = [
                    Rollouts(model=model, seed=seed, texts=each.texts, **sources_of(each.input)) for each in answers
                ]
                Rollouts.objects.bulk_create(
                    rows,
                    update_conflicts=True,
                    unique_fields=["model", "study", "seed"],
                    update_fields=["texts", *SOURCE_FIELDS],
                )
                job.progress("Drawing rollouts", done := done + len(answers), len(inputs))
    return len(studies)


def rollout_examples(job: RunningJob, run: Run, config: TrainingConfig, split: Split, reward: Reward) -> Examples:
    groups = dict(run.start.rollouts.current().filter(seed=config.settings["seed"]).values_list("study", "texts"))
    studies = [study for study in studies_to_roll_out(run.label_set, config, split) if study.pk in groups]
    examples = []
    for study, shown in job.track("Scoring rewards", with_inputs(run, studies, lambda each: each), len(studies)):
        texts, report = groups[study.pk], Response.of_report(study.report.findings, study.report.impression).report
        scores = reward([Response.parse(text).report for text in texts], [report] * len(texts))
        examples.append((study, Example(shown, texts, rewards=[float(score) for score in scores])))
    return examples


def choose_reward(job: RunningJob, name: str) -> Reward:
    if name == "errors":
        return partial(rewards.few_errors, vocabulary=site_vocabulary())
    if name != "f1":
        try:
            return rewards.radcliq_reward()
        except ScorerUnavailable:
            if name:
                raise
            job.note("The reward is finding F1, since RadCliQ is unavailable on this worker.")
    return partial(rewards.finding_f1, vocabulary=site_vocabulary())
