"""From the database to the examples of a run's folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from inference.responses import Response, target_text
from studies.findings import Subtype, stated_findings
from studies.findings.store import site_vocabulary
from studies.models import LabelSet, Source, Study
from studies.splits import Split
from training.batches import Example, HiddenRates
from training.condensed import condense
from training.pairs.targets import Candidate, candidates, learnable_studies, require_opinion, studies_of, with_text
from training.presets import Settings
from training.runs.models import Run
from training.runs.orders import Order

STUDIES_PER_QUERY = 2000

Examples = Iterable[tuple[Study, Example]]


def example_of(study: Study, responses: Sequence[str], **fields: Any) -> tuple[Study, Example]:
    assert study.frontal_image
    return study, Example(study.frontal_image.path, study.frontal_image.digest, responses, **fields)


def with_studies(chosen: Sequence[Candidate]) -> Iterator[tuple[Candidate, Study]]:
    for start in range(0, len(chosen), STUDIES_PER_QUERY):
        part = chosen[start : start + STUDIES_PER_QUERY]
        studies = studies_of(part)
        yield from ((each, studies[each.study_id]) for each in part)


def reported_studies(label_set: LabelSet, split: Split, order: Order) -> list[Candidate]:
    studies = with_text(learnable_studies(label_set.dataset, split), label_set)
    return candidates(label_set, studies, order.settings["seed"], order.uncertain_is_stated)


def most_studies(settings: Settings, split: Split) -> int | None:
    if split == Split.TRAIN:
        return settings.studies or None
    return settings.validation_batches * settings.batch * bool(settings.validations)


def report_examples(run: Run, order: Order, split: Split) -> Examples:
    settings, findings = Settings(**run.settings), order.findings
    vocabulary = site_vocabulary()
    if order.subtypes:
        require_opinion(run.label_set, findings)

    def stated(candidate: Candidate) -> list[str]:
        return [finding for finding in findings if candidate.documented.of(finding)]

    chosen, limit = reported_studies(run.label_set, split, order), most_studies(settings, split)
    if settings.balanced and limit:
        stating = [each for each in chosen if stated(each)][: limit // 2]
        chosen = stating + [each for each in chosen if not stated(each)]
    for candidate, study in with_studies(chosen[:limit]):
        report, opening = Response.of_report(study.report.findings, study.report.impression), ""
        if settings.condensed:
            said = candidate.documented
            text, opening = condense(report, said.labels, said.subtypes, findings, vocabulary)
        else:
            text = target_text(report.findings, report.impression) if settings.cleaned else report.text
        if text:
            yield example_of(study, [text], stated=stated(candidate), opening=opening)


def pair_examples(run: Run, order: Order, split: Split) -> Examples:
    assert run.pair_set
    pairs = run.pair_set.pairs.filter(usable=True, study__in=learnable_studies(run.dataset, split))
    if order.pair_set_id and order.subtypes:
        pairs = pairs.filter(subtype__in=order.subtypes)
    return (
        example_of(
            pair.study,
            [pair.with_finding, pair.without_finding],
            subtype=pair.subtype,
            stratum=stratum_of(pair.study, order),
            labeled=pair.labeled,
        )
        for pair in pairs.select_related("study__frontal_image").order_by("pk").iterator(STUDIES_PER_QUERY)
    )


def stratum_of(study: Study, order: Order) -> str:
    return study.attribute(order.stratify_by) if order.stratify_by else ""


def prevalence(run: Run, order: Order, subtypes: Sequence[Subtype]) -> HiddenRates:
    """The share of training studies whose report states each subtype, by stratum."""
    studies: Counter[str] = Counter()
    stating: dict[Subtype, Counter[str]] = defaultdict(Counter)
    for candidate, study in with_studies(reported_studies(run.label_set, Split.TRAIN, order)):
        studies[stratum := stratum_of(study, order)] += 1
        for subtype in filter(candidate.documented.states, subtypes):
            stating[subtype][stratum] += 1
    return {each.slug: {name: stating[each][name] / count for name, count in studies.items()} for each in subtypes}


def image_reference(run: Run) -> LabelSet | None:
    """The image label set that covers most of the validation split, of those that training may see."""
    sets = run.dataset.label_sets.filter(source=Source.IMAGE, for_hidden_rates=True, simulated=False)
    studies = learnable_studies(run.dataset, Split.VALIDATION)
    covered = {label_set: label_set.rows.filter(study__in=studies).count() for label_set in sets.order_by("-pk")}
    return max((label_set for label_set in covered if covered[label_set]), key=covered.__getitem__, default=None)


def choice_examples(reference: LabelSet, order: Order) -> Examples:
    chosen = candidates(reference, learnable_studies(reference.dataset, Split.VALIDATION), order.settings["seed"])
    return [
        example_of(study, [], stated=stated_findings(each.documented.labels))
        for each, study in with_studies(chosen[: order.settings["choice_studies"]])
    ]
