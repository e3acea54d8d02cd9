"""Training one of an experiment's models, and judging it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import chain

import numpy as np
from django.conf import settings as django_settings

from inference import registry
from inference.generator import Answer
from inference.inputs import ModelInput
from inference.models import ReportModel
from inference.responses import target_text
from inference.sampling import GREEDY, Sampling
from jobs.running import RunningJob
from storage.batching import batches
from studies.findings.store import site_vocabulary
from studies.models import Report
from training.batches import Example
from training.methods import TrainingMethod
from training.pairs.config import TEMPERATURE, TOP_P
from training.pairs.filters import flaw_in_sample
from training.presets import Settings
from training.runs.fitting import train_folder
from training.runs.preparing import complete_folder
from training.trainer.folder import read_json, write_json
from workflows.experiment import texts
from workflows.experiment.cohorts import CohortMember, hidden_rate, with_omissions
from workflows.experiment.design import BALANCED_DPO, Arm, Replicate
from workflows.experiment.folder import Predictions
from workflows.experiment.models import Experiment

DRAFTS_KEPT = 20


class TrialRunner:
    """One trial of an experiment. Each step leaves files, and is skipped once they are there."""

    def __init__(self, job: RunningJob, experiment: Experiment, trial: Replicate) -> None:
        self.job, self.trial, self.design, self.folder = job, trial, experiment.design, experiment.folder
        self.cohort, self.finding = self.folder.cohort(trial), self.design.finding
        self.vocabulary = site_vocabulary()
        self.given = ReportModel.objects.get(pk=self.design.start_id)

    def make_start(self) -> None:
        if self.design.sft:
            members = with_omissions(self.cohort.training, self.design.seen_by_start(self.trial), self.trial.seed)
            examples = texts.report_examples(members, self.finding, self._reports, self.vocabulary)
            self._train(self.trial.start, TrainingMethod.SFT, Settings(**self.design.sft), examples, self.given)
        if not self.folder.pairs_file(self.trial).exists():
            write_json(self.folder.pairs_file(self.trial), {"pairs": self._pairs()})
        self._judge(self.trial.start, self._start, 0)

    def run_arm(self, arm: Arm) -> None:
        members = with_omissions(self.cohort.training, arm, self.trial.seed)
        examples = texts.pair_examples(members, self.finding, read_json(self.folder.pairs_file(self.trial))["pairs"])
        method = TrainingMethod.DPO if arm.method == BALANCED_DPO else TrainingMethod(arm.method)
        # Real omissions are trained on as any run is: in batches that are half labeled.
        natural = arm.rate is not None and arm.method != BALANCED_DPO
        settings = replace(Settings(**self.design.settings), natural_batches=natural)
        rate = hidden_rate(members, arm.prior) if method.uses_hidden_rates else 0
        self._train(arm, method, settings, examples, self._start, rate)
        self._judge(arm, self._model_of(arm), rate)

    @property
    def _start(self) -> ReportModel:
        return self._model_of(self.trial.start) if self.design.sft else self.given

    def _model_of(self, arm: Arm) -> ReportModel:
        """It is never saved."""
        adapter = self.folder.run(self.trial, arm).adapter.relative_to(django_settings.FILE_STORE)
        return ReportModel(**self.given.inheritance(), adapter=str(adapter))

    def _answers(
        self, activity: str, model: ReportModel, members: list[CohortMember], sampling: Sampling, *findings: str
    ) -> list[tuple[CohortMember, Answer]]:
        """In any order."""
        inputs = [ModelInput(each) for each in members]
        member_of = dict(zip(map(id, inputs), members, strict=True))
        with registry.load(model) as generator:
            answers = chain.from_iterable(generator.answer(inputs, sampling, findings))
            return [(member_of[id(each.input)], each) for each in self.job.track(activity, answers, len(members))]

    @cached_property
    def _reports(self) -> dict[int | None, str]:
        reports: dict[int | None, str] = {}
        for some in batches([] if self.design.short_reports else self.cohort.training, 2000):
            found = Report.objects.filter(study__in=[each.study_id for each in some])
            reports |= {
                each.study_id: target_text(each.findings, each.impression, each.text, self.vocabulary) for each in found
            }
        return {study: text for study, text in reports.items() if text}

    def _pairs(self) -> list[tuple[str, str]]:
        reports, edited = self._reports, {}
        if reported := [each for each in self.cohort.training if each.study_id in reports]:
            sampling = Sampling(1, TEMPERATURE, TOP_P, self.trial.seed)
            for member, answer in self._answers("Sampling bases", self._start, reported, sampling):
                study = member.study_id
                edited[study] = texts.edited_pair(self.finding, answer.texts[0], reports[study], self.vocabulary)
        pairs = [edited.get(each.study_id) for each in self.cohort.training]
        if not self.design.short_reports and not all(pairs):
            self.job.note("Studies without a report, or whose pair failed the filters, have a one-sentence pair.")
        return [astuple(pair or texts.short_versions(self.finding, self.vocabulary)) for pair in pairs]

    def _train(
        self,
        arm: Arm,
        method: TrainingMethod,
        settings: Settings,
        examples: Sequence[Example],
        start: ReportModel,
        rate: float = 0,
    ) -> None:
        run = self.folder.run(self.trial, arm)
        if not run.recipe_file.exists():
            run.write_examples("train", examples)
            seeded, rates = replace(settings, seed=self.trial.seed), {self.finding: {"": rate}}
            complete_folder(run, run.path.name, method, start, seeded, hidden_rates=rates, keep_last=True)
        train_folder(self.job, run, processes=1)

    def _judge(self, arm: Arm, model: ReportModel, rate: float) -> None:
        if self.folder.outcome_file(self.trial, arm).exists():
            return
        test = self.cohort.test
        answers = dict(self._answers("Writing drafts", model, test, GREEDY, self.finding))
        drafts = [answers[each].texts[0] for each in test]
        stating = {text: texts.states(text, self.finding, self.vocabulary) for text in set(drafts)}
        expected = astuple(texts.short_versions(self.finding, self.vocabulary))
        outcome = Predictions(
            patients=np.unique([each.patient for each in test], return_inverse=True)[1].tolist(),
            weights=[each.weight for each in test],
            positive=[bool(each.positive) for each in test],
            mild=[each.mild for each in test],
            in_report=[each.stated for each in test],
            mentioned=[each.mentioned for each in test],
            in_draft=[stating[text] for text in drafts],
            garbled=[text not in expected and bool(flaw_in_sample(text)) for text in drafts],
            preferences=[answers[each].preferences[self.finding] for each in test],
            drafts=dict(Counter(drafts).most_common(DRAFTS_KEPT)),
            hidden_rate=rate,
        )
        self.folder.write_outcome(self.trial, arm, outcome)
