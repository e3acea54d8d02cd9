"""An evaluation's rows as arrays, under one set of choices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from evaluation.reports.choices import Choices
from evaluation.reports.errors import Claims
from evaluation.reports.metrics.sample import EvaluationSet, Output, Values
from evaluation.reports.models import Evaluation, Section
from evaluation.reports.scorers.scorer import LEARNED_SCORERS
from evaluation.votes import LABEL_OF, NO_OPINION, UNMENTIONED, Mask, Votes, no_opinions, votes_of
from inference.models import Draft, Preference, ReportModel
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.findings import Subtype, targets_first
from studies.findings.store import site_vocabulary
from studies.labels.defaults import report_label_set
from studies.models import LabelSet, Study

SILENT = Claims({})


class Evidence:
    def __init__(
        self,
        evaluation: Evaluation,
        choices: Choices,
        visible: QuerySet[Study] | None = None,
        only: Sequence[int] | None = None,
    ) -> None:
        """Studies that are not `visible` are in no figure: a blinded reader could work their labels out.

        With `only`, no row of another study is read.
        """
        self.evaluation, self.choices, self.vocabulary = evaluation, choices, site_vocabulary()
        self.findings = tuple(targets_first(self.vocabulary.slugs))
        self._read_for = evaluation.findings_read_by(choices.labeler)
        self.studies = (Study.objects.all() if visible is None else visible).filter(evaluations=evaluation)
        self._only = Q() if only is None else Q(study__in=only)
        if only is not None:
            self.studies = self.studies.filter(pk__in=only)
        ids = np.array(self.studies.order_by("pk").values_list("pk", "patient"), dtype=np.int64).reshape(-1, 2)
        self.study_ids, self.patients = ids.T
        self._row_of = {study: row for row, study in enumerate(self.study_ids.tolist())}
        candidates = evaluation.candidates.select_related("model")
        self.candidates = sorted(candidates, key=lambda candidate: candidate.model_id != choices.baseline)
        self.names = [candidate.name for candidate in self.candidates]

    def __len__(self) -> int:
        return len(self.study_ids)

    @cached_property
    def sample(self) -> EvaluationSet:
        return self.sample_under(self.choices.reference)

    def sample_under(self, reference: LabelSet | None) -> EvaluationSet:
        if reference is None:
            return self._read_reports
        columns = ("labels", "subtypes", "weight", "stratum")
        rows = list(self._placed(reference.rows.filter(study__evaluations=self.evaluation), *columns))
        weights, strata = np.ones(len(self)), np.full(len(self), -1)
        numbers: dict[str, int] = {}
        for row, _, _, weight, stratum in sorted(rows, key=lambda each: each[0]):
            weights[row], strata[row] = weight, numbers.setdefault(stratum, len(numbers))
        # Only a report tells whether there was an earlier study to compare with.
        reported = self._reported
        claims = {row: Claims(labels, slugs, reported.get(row, SILENT).compared) for row, labels, slugs, _, _ in rows}
        sample = self._sample(claims, reference.findings)
        sample = replace(sample, reports=self._report_votes)
        return replace(sample, weights=weights, strata=strata) if any(numbers) or (weights != 1).any() else sample

    @cached_property
    def outputs(self) -> list[Output]:
        return [self._output(candidate.model) for candidate in self.candidates]

    def scored_outputs(self) -> list[Output]:
        return [
            replace(output, scores=self._scores(candidate.model, output.drafted))
            for output, candidate in zip(self.outputs, self.candidates, strict=True)
        ]

    def floor(self) -> Output:
        """Of one constant normal report, for every study."""
        scores = self._scores(None, np.ones(len(self), dtype=bool))
        labels = np.full((len(self), len(self.findings)), UNMENTIONED if scores else NO_OPINION, dtype=np.int8)
        return Output(labels, np.full(labels.shape, np.nan), scores, "not scored: evaluate again, with reports")

    def label_of(self, votes: Votes, study_id: int, finding: str) -> str:
        words = LABEL_OF | {UNMENTIONED: "unmentioned", NO_OPINION: "no label"}
        return words[int(votes[self._row_of[study_id], self.findings.index(finding)])]

    def is_written(self, model: ReportModel) -> Mask:
        """Whether its draft has words in the section."""
        parts = ("findings", "impression") if self.choices.section == Section.REPORT else (self.choices.section,)
        drafts = Draft.objects.current().filter(model=model, study__evaluations=self.evaluation)
        worded = drafts.filter(self._only, reduce(or_, (Q(**{f"{part}__regex": r"\S"}) for part in parts)))
        return np.isin(self.study_ids, list(worded.values_list("study", flat=True)))

    def attribute(self, name: str) -> list[str]:
        studies = self.studies.only(*STUDY_ATTRIBUTES, "attributes").iterator()
        values = {study.pk: study.attribute(name) for study in studies}
        return [values[study] for study in self._row_of]

    @cached_property
    def _reported(self) -> dict[int, Claims]:
        return self._claims(None)

    @cached_property
    def _read_reports(self) -> EvaluationSet:
        sample = self._sample(self._reported, self._read_for)
        return replace(sample, reports=sample.reference)

    @cached_property
    def _report_votes(self) -> Votes:
        """A dataset may have labels of its reports without their text."""
        label_set = report_label_set(self.evaluation.dataset)
        if label_set is None or self._read_reports.in_reference.any():
            return self._read_reports.reference
        rows = self._placed(label_set.rows.filter(study__evaluations=self.evaluation), "labels")
        return self._votes(rows, label_set.findings)

    def _sample(self, claims: Mapping[int, Claims], opinions_on: Sequence[str]) -> EvaluationSet:
        reference = self._votes(((row, each.labels) for row, each in claims.items()), opinions_on)
        members: dict[str, Mask] = defaultdict(lambda: np.zeros(len(self), dtype=bool))
        for row, each in claims.items():
            for slug in each.subtypes:
                members[slug][row] = True
        return EvaluationSet(
            self.patients,
            reference,
            no_opinions(len(self), self.findings),
            self.choices.policy,
            {Subtype.parse(slug): mask for slug, mask in members.items()},
            findings=self.findings,
            claims=self._by_row(claims),
            vocabulary=self.vocabulary,
        )

    def _claims(self, model: ReportModel | None) -> dict[int, Claims]:
        results = self._judgements(model, self.choices.labeler)
        return {row: Claims(each["labels"], each["subtypes"], each.get("compared", ())) for row, each in results}

    def _by_row(self, claims: Mapping[int, Claims]) -> NDArray[np.object_]:
        return np.array([claims.get(row) for row in range(len(self))], dtype=object)

    def _output(self, model: ReportModel) -> Output:
        """An empty or missing draft states nothing, so it omits every positive."""
        claims = dict.fromkeys(np.flatnonzero(~self.is_written(model)).tolist(), SILENT) | self._claims(model)
        labels = self._votes(((row, each.labels) for row, each in claims.items()), self._read_for)
        preferences = np.full((len(self), len(self.findings)), np.nan)
        rows = Preference.objects.current().filter(model=model, study__evaluations=self.evaluation)
        for row, scores in self._placed(rows, "scores"):
            preferences[row] = [scores.get(finding, np.nan) for finding in self.findings]
        return Output(labels, preferences, if_no_drafts="no draft could be labelled", claims=self._by_row(claims))

    def _scores(self, model: ReportModel | None, drafted: Mask) -> dict[str, Values]:
        scores: dict[str, Values] = {}
        for scorer in ("overlap", *LEARNED_SCORERS, *self.evaluation.named_scorers):
            for row, result in self._judgements(model, scorer):
                for name, value in result.items() if drafted[row] else ():
                    if name not in scores:
                        scores[name] = np.full((len(self), *np.shape(value)), np.nan)
                    scores[name][row] = value
        return scores

    def _votes(self, rows: Iterable[tuple[Any, ...]], opinions_on: Sequence[str]) -> Votes:
        """Labels do not leave a finding unmentioned that their maker never looked for."""
        votes = no_opinions(len(self), self.findings)
        for row, labels in rows:
            votes[row] = votes_of(labels, self.findings)
        votes[:, ~np.isin(self.findings, opinions_on)] = NO_OPINION
        return votes

    def _judgements(self, model: ReportModel | None, judge: str) -> Iterator[tuple[Any, ...]]:
        rows = self.evaluation.judgements.filter(judge=judge, section=self.choices.section, model=model)
        return self._placed(rows, "result")

    def _placed(self, rows: QuerySet[Any], *columns: str) -> Iterator[tuple[Any, ...]]:
        """The columns of each visible row, after its study's place in the arrays."""
        for study, *values in rows.filter(self._only).values_list("study", *columns).iterator():
            if study in self._row_of:
                yield self._row_of[study], *values


def attribute_names(studies: QuerySet[Study]) -> list[str]:
    extra = {name for attributes in studies.values_list("attributes", flat=True).iterator() for name in attributes}
    return [*STUDY_ATTRIBUTES, *sorted(extra - set(STUDY_ATTRIBUTES))]
