"""A dataset's model label sets, ranked under two or more of its references."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from errors import UserError
from evaluation.bootstrap import Resamples
from evaluation.rankings.disagreements import Disagreement, disagreement
from evaluation.rankings.leaderboard import Leaderboard, average, compare
from evaluation.references.opinions import read_opinions, rows_of
from evaluation.votes import ABSENT, PRESENT, VOTE_OF, Mask, Uncertain, levels
from studies.models import LabelSet, Source, Study


class Ranking:
    """For each finding, every model is judged on the same studies: those that all references and models cover."""

    def __init__(
        self,
        references: Sequence[LabelSet],
        models: Sequence[LabelSet] = (),
        studies: QuerySet[Study] | None = None,
        uncertain: Uncertain = Uncertain.POSITIVE,
        findings: Iterable[str] = (),
    ) -> None:
        self.references, self.uncertain = references, uncertain
        self.opinions = read_opinions(references, studies, findings, to_compare=True)
        self.study_ids = self.opinions.study_ids[self.opinions.shared]
        self._scores = {model: self._read_scores(model, studies) for model in _models_to_rank(references, models)}
        self.findings = [finding for finding in self.opinions.findings if self._models_of(finding)]
        if not self.findings:
            known = ", ".join(self.opinions.findings)
            raise UserError(f"No model scores any of {known}. Choose other references, or add a model that does.")

    @cached_property
    def by_finding(self) -> dict[str, Leaderboard]:
        resamples = Resamples(self.opinions.patients[self.opinions.shared])
        return {finding: self._leaderboard(finding, resamples) for finding in self.findings}

    @cached_property
    def averaged_findings(self) -> list[str]:
        return [finding for finding, leaderboard in self.by_finding.items() if leaderboard.is_ranked] or self.findings[
            :1
        ]

    @cached_property
    def average(self) -> Leaderboard:
        return average([self.by_finding[finding] for finding in self.averaged_findings])

    def compared(self, finding: str) -> Mask:
        return np.all([~np.isnan(self._scores[model][finding]) for model in self._models_of(finding)], axis=0)

    def missing(self) -> dict[str, int]:
        """Studies that a reference lacks of the others', and that a model lacks of those that the references share."""
        lacking = {label_set.name: count for label_set, count in self.opinions.lacking()}
        for model, scores in self._scores.items():
            lacking[model.name] = max((int(np.isnan(own).sum()) for own in scores.values()), default=0)
        return {name: count for name, count in lacking.items() if count}

    def disagreements(self, finding: str) -> list[Disagreement]:
        """Between the first reference and each other, both ways."""
        first, *others = self.references
        pairs = [pair for other in others for pair in ((first, other), (other, first))]
        return [disagreement(self.opinions, finding, *pair, self.uncertain) for pair in pairs]

    def _leaderboard(self, finding: str, resamples: Resamples) -> Leaderboard:
        models, compared = self._models_of(finding), self.compared(finding)
        aucs, gaps = {}, {}
        for reference in self.references:
            truth = self._truth(finding, reference)
            columns = [resamples.auc(truth, self._scores[model][finding], compared) for model in models]
            aucs[reference.name] = np.column_stack(columns)
            gaps[reference.name] = self._gap(reference, truth[compared])
        return compare({model.name: model.family for model in models}, aucs, gaps)

    def _gap(self, reference: LabelSet, truth: Mask) -> str:
        if not len(self.study_ids):
            return "the references share no study"
        if not len(truth):
            return "the models and references share no study"
        if not truth.any():
            return f"no positives in {reference}"
        return f"no negatives in {reference}" if truth.all() else ""

    def _truth(self, finding: str, reference: LabelSet) -> Mask:
        votes = self.opinions.votes[finding][self.references.index(reference), self.opinions.shared]
        return levels(votes, self.uncertain) == PRESENT

    def _models_of(self, finding: str) -> list[LabelSet]:
        """One that scores none of the studies is left out, unless that leaves none."""
        models = [model for model, scores in self._scores.items() if finding in scores]
        return [model for model in models if not np.isnan(self._scores[model][finding]).all()] or models

    def _read_scores(self, model: LabelSet, studies: QuerySet[Study] | None) -> dict[str, NDArray[np.float64]]:
        """NaN where there is none. A model with labels alone scores by them: absent, uncertain, present."""
        findings = [finding for finding in self.opinions.findings if finding in model.findings]
        judged = rows_of(model, studies)
        for reference in self.references:
            judged = judged.filter(study__in=reference.rows.values("study"))
        table = list(judged.values_list("study", "scores", "labels"))
        rows = {study: scores for study, scores, _ in table}
        if not model.rows.exclude(scores={}).exists():
            rows = {study: {f: VOTE_OF.get(labels.get(f), ABSENT) for f in findings} for study, _, labels in table}
        ordered = [rows.get(study, {}) for study in self.study_ids.tolist()]
        return {finding: np.array([row.get(finding) for row in ordered], dtype=float) for finding in findings}


def _models_to_rank(references: Sequence[LabelSet], chosen: Sequence[LabelSet]) -> list[LabelSet]:
    dataset = references[0].dataset
    if other := next((model for model in chosen if model.source != Source.MODEL), None):
        raise UserError(f"{other} holds {other.source} labels, not a model's. Name it among the references.")
    models = [model for model in chosen or dataset.label_sets.filter(source=Source.MODEL) if model not in references]
    if not models:
        raise UserError(f"{dataset} has no models to rank. Score a model, or import a model's scores as labels.")
    return models
