"""From the database to the examples of a run's folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import TypeVar

from inference.inputs import ModelInput
from inference.responses import Response
from inference.study_inputs import each_input, inputs_of
from storage.batching import batches
from studies.datasets.models import StudyQuerySet
from studies.findings import Label, Subtype, Vocabulary
from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.models import LabelSet, Report, Source, Study
from studies.reports.cleaning import cleaned_sections
from studies.reports.cleaning.comparisons import COMPARING_WORDS
from studies.splits import Split
from training.batches import Example, HiddenRates
from training.condensed import condense
from training.hidden_rates.bands import SCORE_BAND, Bands
from training.pairs.documented import Documented
from training.pairs.targets import TrainingStudy, candidates, learnable_studies, require_opinion, studies_of, with_text
from training.presets import Settings
from training.readings import in_agreement_with, rate_of_unread, read_as
from training.runs.config import TrainingConfig
from training.runs.models import Run

STUDIES_PER_QUERY = 2000
SAMPLES, SAMPLED_FROM = 3, 50

T = TypeVar("T")
Examples = Iterable[tuple[Study, Example]]


def with_inputs(run: Run, items: Iterable[T], study_of: Callable[[T], Study]) -> Iterator[tuple[T, ModelInput]]:
    """Each with what the run's model is shown of its study."""
    for lot in batches(items, STUDIES_PER_QUERY):
        inputs = inputs_of(run.start.inputs, list(map(study_of, lot)))
        yield from ((each, inputs[study_of(each).pk]) for each in lot)


def with_studies(chosen: Sequence[TrainingStudy]) -> Iterator[tuple[TrainingStudy, Study]]:
    for start in range(0, len(chosen), STUDIES_PER_QUERY):
        part = chosen[start : start + STUDIES_PER_QUERY]
        studies = studies_of(part)
        yield from ((each, studies[each.study_id]) for each in part)


def reported_studies(label_set: LabelSet, split: Split, config: TrainingConfig) -> list[TrainingStudy]:
    studies = with_text(learnable_studies(label_set.dataset, split), label_set)
    return candidates(label_set, studies, config.settings["seed"], config.uncertain_is_stated)


def most_studies(settings: Settings, split: Split) -> int | None:
    if split == Split.TRAIN:
        return settings.studies or None
    return settings.validation_batches * settings.batch * bool(settings.validations)


def report_examples(run: Run, config: TrainingConfig, split: Split) -> Examples:
    settings, findings = Settings(**run.settings), config.findings
    vocabulary = site_vocabulary()
    if config.subtypes:
        require_opinion(run.label_set, findings)

    def stated(candidate: TrainingStudy) -> list[str]:
        return [finding for finding in findings if candidate.documented.of(finding)]

    chosen, limit = reported_studies(run.label_set, split, config), most_studies(settings, split)
    readings = config.readings
    chosen = [_as_read(each, readings.get(each.study_id)) for each in chosen]
    chosen.sort(key=lambda each: each.study_id not in readings)
    if settings.balanced and limit:
        stating = [each for each in chosen if stated(each)][: limit // 2]
        chosen = stating + [each for each in chosen if not stated(each)]
    for (candidate, study), shown in with_inputs(run, with_studies(chosen[:limit]), itemgetter(1)):
        reading = readings.get(study.pk)
        text, opening = sft_target(study.report, candidate.documented, config, vocabulary, reading, shown.shows_prior)
        if text:
            yield study, Example(shown, [text], stated=stated(candidate), opening=opening, read=study.pk in readings)


def _as_read(candidate: TrainingStudy, reading: Documented | None) -> TrainingStudy:
    if reading is None:
        return candidate
    said = candidate.documented
    kept = [each for each in said.subtypes if reading.labels.get(each.finding) != Label.ABSENT]
    added = [each for each in reading.subtypes if not said.of(each.finding)]
    return replace(candidate, documented=Documented({**said.labels, **reading.labels}, (*kept, *added), said.findings))


def sft_target(
    report: Report,
    said: Documented | None,
    config: TrainingConfig,
    vocabulary: Vocabulary,
    reading: Documented | None = None,
    shows_prior: bool = False,
) -> tuple[str, str]:
    """The text that SFT learns, and its opening. The rule labeler reads a report that has no labels yet."""
    settings, target = Settings(**config.settings), Response.of_report(report.findings, report.impression)
    if settings.cleaned or settings.condensed:
        target = Response(*cleaned_sections(report.findings, report.impression, report.text, vocabulary, shows_prior))
    if reading and target.text:
        target = Response.parse(in_agreement_with(reading, target.text, vocabulary))
    if not settings.condensed:
        return target.text, ""
    read = said or read_report(target.text, vocabulary=vocabulary)
    return condense(target, read.labels, read.subtypes, config.findings, vocabulary)


def target_samples(studies: StudyQuerySet, label_set: LabelSet | None, config: TrainingConfig) -> list[tuple[str, str]]:
    """A few of these studies' reports, each with its target. Those that compare with an earlier study come first."""
    first = list(studies.with_report().order_by("pk").values_list("pk", flat=True)[:SAMPLED_FROM])
    some, vocabulary = Study.objects.filter(pk__in=first), site_vocabulary()
    labelled = candidates(label_set, some, uncertain_is_stated=config.uncertain_is_stated) if label_set else []
    said = {each.study_id: each.documented for each in labelled}
    reports = list(Report.objects.filter(study__in=first).order_by("study"))
    compared = {shown.study_id for shown in each_input(config.start.inputs, first) if shown.shows_prior}
    reports.sort(key=lambda each: not COMPARING_WORDS.search(each.text))
    return [
        (
            each.text,
            sft_target(each, said.get(each.pk), config, vocabulary, config.readings.get(each.pk), each.pk in compared)[
                0
            ],
        )
        for each in reports[:SAMPLES]
    ]


def pair_examples(run: Run, config: TrainingConfig, split: Split) -> Examples:
    assert run.pair_set
    pairs = run.pair_set.pairs.filter(usable=True, outdated=False, study__in=learnable_studies(run.dataset, split))
    if config.pair_set and config.subtypes:
        pairs = pairs.filter(subtype__in=config.subtypes)
    stratum_for = _stratifier(run, config, split)
    ordered = pairs.select_related("study__frontal_image").order_by("pk").iterator(STUDIES_PER_QUERY)
    for pair, shown in with_inputs(run, ordered, attrgetter("study")):
        seen = read_as(config.readings.get(pair.study_id), Subtype.parse(pair.subtype))
        stratum, labeled = stratum_for(pair.study, pair.subtype), pair.labeled if seen is None else seen
        texts = [pair.with_finding, pair.without_finding]
        yield (
            pair.study,
            Example(shown, texts, subtype=pair.subtype, stratum=stratum, labeled=labeled, read=seen is not None),
        )


def stratum_of(study: Study, config: TrainingConfig) -> str:
    return study.attribute(config.stratify_by) if config.stratify_by not in ("", SCORE_BAND) else ""


def _stratifier(run: Run, config: TrainingConfig, split: Split) -> Callable[[Study, str], str]:
    """Gives a study's stratum for a subtype: a band of score is the finding's own."""
    if not run.bands:
        return lambda study, subtype: stratum_of(study, config)
    bands, studies = Bands(**run.bands), learnable_studies(run.dataset, split)
    band_of = {
        finding: {
            pk: band for band, own in bands.among(studies, finding).items() for pk in own.values_list("pk", flat=True)
        }
        for finding in bands.cuts
    }
    return lambda study, subtype: band_of.get(Subtype.parse(subtype).finding, {}).get(study.pk, "")


def prevalence(run: Run, config: TrainingConfig, subtypes: Sequence[Subtype]) -> HiddenRates:
    """The share of training studies whose report states each subtype, by stratum."""
    studies: dict[str, Counter[str]] = defaultdict(Counter)
    stating: dict[str, Counter[str]] = defaultdict(Counter)
    stratum_for = _stratifier(run, config, Split.TRAIN)
    for candidate, study in with_studies(reported_studies(run.label_set, Split.TRAIN, config)):
        for subtype in subtypes:
            stratum = stratum_for(study, subtype.slug)
            studies[subtype.slug][stratum] += 1
            stating[subtype.slug][stratum] += candidate.documented.states(subtype)
    return {slug: {name: stating[slug][name] / count for name, count in own.items()} for slug, own in studies.items()}


def rates_of_unread(run: Run, config: TrainingConfig) -> HiddenRates:
    """The run's hidden rates, less the hidden positives that readings have brought to light."""
    if not (config.readings and run.hidden_rates):
        return run.hidden_rates
    seen: dict[tuple[str, str], Counter[bool | None]] = defaultdict(Counter)
    stratum_for = _stratifier(run, config, Split.TRAIN)
    for candidate, study in with_studies(reported_studies(run.label_set, Split.TRAIN, config)):
        for subtype in map(Subtype.parse, run.hidden_rates):
            if not candidate.documented.states(subtype):
                seen[subtype.slug, stratum_for(study, subtype.slug)][
                    read_as(config.readings.get(study.pk), subtype)
                ] += 1

    def left(rate: float, counts: Counter[bool | None]) -> float:
        return rate_of_unread(rate, counts.total(), counts[True] + counts[False], counts[True])

    return {
        slug: {name: left(rate, seen[slug, name]) for name, rate in own.items()}
        for slug, own in run.hidden_rates.items()
    }


def image_reference(run: Run) -> LabelSet | None:
    """The image label set that covers most of the validation split, of those that training may see."""
    sets = run.dataset.label_sets.filter(source=Source.IMAGE, for_hidden_rates=True, simulated=False)
    studies = learnable_studies(run.dataset, Split.VALIDATION)
    covered = {label_set: label_set.rows.filter(study__in=studies).count() for label_set in sets.order_by("-pk")}
    return max((label_set for label_set in covered if covered[label_set]), key=covered.__getitem__, default=None)


def choice_examples(run: Run, reference: LabelSet, config: TrainingConfig) -> Examples:
    chosen = candidates(reference, learnable_studies(reference.dataset, Split.VALIDATION), config.settings["seed"])
    return [
        (study, Example(shown, [], stated=[subtype.slug for subtype in each.documented.subtypes]))
        for (each, study), shown in with_inputs(
            run, with_studies(chosen[: config.settings["choice_studies"]]), itemgetter(1)
        )
    ]
