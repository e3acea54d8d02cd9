"""What evaluations say of a model, beside the one that it would replace."""

from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from accounts.models import User
from evaluation.estimates import Estimate
from evaluation.references.choices import image_references
from evaluation.reports.caveats import caveats, coverage
from evaluation.reports.choices import Choices, ChoicesForm
from evaluation.reports.evaluations import why_outdated
from evaluation.reports.evidence import Evidence
from evaluation.reports.metrics.figures import METRICS, REPORT, Key, scope_name
from evaluation.reports.models import Candidate, Evaluation
from evaluation.reports.results import DETECTION, Results
from evaluation.reports.verdicts import HEADLINE, SIGNIFICANT
from inference.models import ReportModel
from studies.access import blindings_of, datasets_for, open_studies
from studies.findings import BUILT_IN, TARGET_FINDINGS
from studies.models import Dataset

SHOWN = [
    *((HEADLINE[0], metric) for metric in ("f1", *DETECTION[:2])),
    *((REPORT, metric) for metric in (SIGNIFICANT[1], "wrong_side", "wrong_grade")),
    *((finding, metric) for finding in TARGET_FINDINGS for metric in (*DETECTION[:2], "auc")),
]


@dataclass(frozen=True)
class Scores:
    """One model's figures in one evaluation."""

    evaluation: Evaluation
    choices: Choices
    figures: dict[Key, Estimate]
    differences: dict[Key, Estimate]
    """From the current model, where the evaluation has both."""
    coverage: str
    notes: list[str]

    @property
    def conditions(self) -> tuple[object, ...]:
        evaluation = self.evaluation
        return evaluation.dataset_id, evaluation.split, evaluation.limit, replace(self.choices, baseline=0)


@dataclass(frozen=True)
class ModelComparison:
    sentence: str
    needs_reason: bool
    new: Scores | None = None
    current: Scores | None = None
    showings: list[Scores] = field(default_factory=list)
    """One for each evaluation that is drawn on."""

    def rows(self) -> list[tuple[str, str, list[Estimate | None]]]:
        """The scope, the metric, and the current model's figure, the new one's and their difference."""
        current, new = (each.figures if each else {} for each in (self.current, self.new))
        columns = (current, new, self.new.differences if self.new else {})
        return [
            (scope_name(scope, BUILT_IN), METRICS[metric].name, [column.get((scope, metric)) for column in columns])
            for scope, metric in SHOWN
        ]


def comparison_of(
    model: ReportModel, current: ReportModel | None, dataset: Dataset, user: User | None
) -> ModelComparison:
    """Judged by the evaluations' two headline figures, and only by evaluations that the user may see."""
    of_model = _evaluations_of(model, user)
    of_current = _evaluations_of(current, user) if current else Evaluation.objects.none()
    together = _likeliest(of_model.filter(pk__in=of_current.values("pk")), dataset)
    if together and current:
        old, new = _showings(together, [current, model], user)
        return _unless_outdated(ModelComparison(*_judge(model, new, current, old), new, old, [new]))
    own, other = _likeliest(of_model, dataset), _likeliest(of_current, dataset)
    alone = _showings(own, [model], user)[0] if own else None
    former = _showings(other, [current], user)[0] if other and current else None
    showings = list(filter(None, [former, alone]))
    return _unless_outdated(ModelComparison(*_judge(model, alone, current, former), alone, former, showings))


def _unless_outdated(comparison: ModelComparison) -> ModelComparison:
    """Figures that no longer hold speak for no model."""
    reason = next(filter(None, why_outdated([each.evaluation for each in comparison.showings])), "")
    return replace(comparison, sentence=f"{comparison.sentence} {reason}", needs_reason=True) if reason else comparison


def _judge(model: ReportModel, new: Scores | None, current: ReportModel | None, old: Scores | None) -> tuple[str, bool]:
    """A worse figure asks for a reason even where its interval leaves doubt: the burden is on the change."""
    if new is None:
        return f"{model} was never evaluated on patients that it was not fitted on.", True
    score, errors = new.figures[HEADLINE], new.figures[SIGNIFICANT]
    if score.value is None:
        return f"The evaluation of {model} has no micro F1 over 3 findings: {score.reason}.", True
    scored = f"Against {new.choices.reference_name}, {model} has a micro F1 over 3 findings of {score}"
    erring = f"It makes {errors} significant errors per report"
    if old is None or (former := old.figures[HEADLINE]).value is None:
        return f"{scored}. {erring}." + (f" {current} has no such figure." if current else ""), False
    if new.conditions != old.conditions:
        return f"{scored}. It was never evaluated on the same studies as {current}, so it may be worse.", True
    gain, more = _change(new, old, HEADLINE), _change(new, old, SIGNIFICANT)
    relation = "lower than" if gain < 0 else "higher than" if gain > 0 else "the same as"
    paired = f" The difference is {new.differences[HEADLINE]}." if new.differences else ""
    erring += f", {'more than' if more > 0 else 'no more than'} {current}'s {old.figures[SIGNIFICANT]}."
    return f"{scored}, {relation} {current}'s {former}.{paired} {erring}", gain < 0 or more > 0


def _change(new: Scores, old: Scores, key: Key) -> float:
    """On the studies that both have, where they were evaluated together."""
    paired = new.differences[key].value if new.differences else None
    return (new.figures[key].value or 0) - (old.figures[key].value or 0) if paired is None else paired


def _evaluations_of(model: ReportModel, user: User | None) -> QuerySet[Evaluation]:
    fair = Candidate.objects.filter(model=model, leaked_patients=0)
    evaluations = Evaluation.objects.filter(pk__in=fair.values("evaluation"), finished__isnull=False)
    return evaluations.filter(dataset__in=datasets_for(user)) if user else evaluations


def _likeliest(evaluations: QuerySet[Evaluation], dataset: Dataset) -> Evaluation | None:
    """The latest on the dataset that the model would draft, else the latest anywhere."""
    return evaluations.filter(dataset=dataset).first() or evaluations.first()


def _showings(evaluation: Evaluation, models: list[ReportModel], user: User | None) -> list[Scores]:
    choices = replace(_choices(evaluation), baseline=models[0].pk)
    evidence = Evidence(evaluation, choices, open_studies(user) if user else None)
    by_model = {candidate.model: candidate for candidate in evidence.candidates}
    evidence.candidates = [by_model[model] for model in models]
    blinded = bool(user and blindings_of(user).exists())
    compared, shared = Results(evidence).detection, (coverage(evidence), caveats(evidence, blinded))
    return [
        Scores(evaluation, choices, figures, differences, *shared)
        for figures, differences in zip(compared.estimates, [{}, *compared.differences], strict=True)
    ]


def _choices(evaluation: Evaluation) -> Choices:
    """An image reference wins, since reports count a recovered finding as an error. An unfair one never does."""
    for reference in image_references(evaluation.dataset):
        if not (reference.caution or reference.simulated) and reference.rows.filter(study__evaluations=evaluation)[:1]:
            return ChoicesForm(evaluation, {"reference": str(reference.pk)}).choices()
    choices = ChoicesForm(evaluation, {}).choices()
    return replace(choices, reference=None) if choices.reference and choices.reference.caution else choices
