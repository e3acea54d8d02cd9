"""Making a pair set: sample, edit, filter and store, a batch at a time."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import groupby

from django.db import transaction
from django.db.models.functions import MD5

from errors import UserError
from inference.models import ReportModel
from studies.derived import flag_outdated, study_digest
from studies.findings import Vocabulary
from studies.findings.store import site_vocabulary
from studies.llm_endpoint import configured_llm
from studies.models import Dataset, LabelSet, Study
from studies.splits import Split
from training.pairs.bases import Bases
from training.pairs.causes import Cause
from training.pairs.config import PairConfig
from training.pairs.editing import Task, Versions, edit_by_rules
from training.pairs.filters import flaw_in_pair, flaw_in_report, flaw_in_sample
from training.pairs.llm_editor import LlmEditor
from training.pairs.models import REPORT, Drop, Pair, PairSet
from training.pairs.schedule import PairSchedule, Quota, Slot, quotas_for
from training.pairs.targets import TrainingStudy, as_subtypes, candidates, learnable_studies, studies_of, with_text
from training.pairs.wordings import Wordings

EDITING_VERSION = 3
"""Raised whenever the same inputs would give other pairs, so that a set made the old way is not handed out again."""

Editor = Callable[[Sequence[Task]], Sequence[Versions | None]]
Progress = Callable[[str, int, int], None]


def make_pairs(
    dataset: Dataset,
    model: ReportModel | None,
    label_set: LabelSet,
    recipe: PairConfig,
    progress: Progress = lambda activity, done, total: None,
    note: Callable[[str], None] = lambda text: None,
    read: Collection[int] = (),
) -> PairSet:
    """Makes the pair set, finishes it, or finds it made. With no model, the reports are the bases."""
    client = configured_llm() if recipe.editor == "llm" else None
    recipe = replace(recipe, llm_model=client.model) if client else recipe
    studies = {split: _shuffled(dataset, split, label_set, recipe) for split in (Split.TRAIN, Split.VALIDATION)}
    quotas, vocabulary = plan_quotas(recipe, studies, read), site_vocabulary()
    pair_set, _ = PairSet.objects.get_or_create(
        fingerprint=fingerprint(model, label_set, recipe, quotas),
        defaults={
            "dataset": dataset,
            "model": model,
            "label_set": label_set,
            "labeler_version": label_set.labeler_version,
        }
        | {"subtypes": recipe.subtypes, "options": asdict(recipe)},
    )
    if not pair_set.complete:
        schedule = _schedule_so_far(pair_set, quotas)

        def pulse() -> None:
            progress("Making pairs", schedule.pairs_kept, sum(quota.wanted for quota in quotas))

        editor = LlmEditor(client, pair_set, recipe, pulse) if client else _edit_all_by_rules
        wordings = Wordings(quotas, studies[Split.TRAIN], model, recipe.seed, vocabulary)
        with Bases(model, recipe.seed) as bases:
            _fill(pair_set, schedule, bases, wordings, editor, pulse)
        flag_outdated(pair_set.pairs.all())
        bases.screening.conclude(note)
        _finish(pair_set, schedule, vocabulary)
    return pair_set


def _shuffled(dataset: Dataset, split: Split, label_set: LabelSet, recipe: PairConfig) -> list[TrainingStudy]:
    studies = with_text(learnable_studies(dataset, split), label_set)
    return candidates(label_set, studies, recipe.seed, recipe.uncertain_is_stated)


def plan_quotas(
    recipe: PairConfig, studies: Mapping[Split, Sequence[TrainingStudy]], read: Collection[int] = ()
) -> list[Quota]:
    sizes = {Split.TRAIN: recipe.pairs_per_subtype, Split.VALIDATION: recipe.validation_pairs_per_subtype}
    subtypes = as_subtypes(recipe.subtypes)
    return [
        quota for split, pairs in sizes.items() for quota in quotas_for(subtypes, split, pairs, studies[split], read)
    ]


def fingerprint(model: ReportModel | None, label_set: LabelSet, recipe: PairConfig, quotas: Sequence[Quota]) -> str:
    """A label set can be made again under its name, so its labels of the chosen studies count, and their sources."""
    rows = label_set.rows.values_list("study", study_digest(), MD5("study__signed_text__text"))
    sources = {pk: (own, signed if label_set.draft_in_view else None) for pk, own, signed in rows.iterator()}
    said = [
        (
            study.study_id,
            sources.get(study.study_id),
            study.documented.labels,
            sorted(map(str, study.documented.subtypes)),
        )
        for quota in quotas
        for study in quota.studies
    ]
    inputs = [EDITING_VERSION, model and model.pk, label_set.pk, label_set.labeler_version, asdict(recipe), said]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def _edit_all_by_rules(tasks: Sequence[Task]) -> list[Versions]:
    return [edit_by_rules(task) for task in tasks]


def _schedule_so_far(pair_set: PairSet, quotas: Sequence[Quota]) -> PairSchedule:
    schedule = PairSchedule(quotas, has_model=pair_set.model is not None)
    for attempts, kept in ((pair_set.pairs, True), (pair_set.drops, False)):
        for subtype, study, sample in attempts.values_list("subtype", "study", "sample"):
            schedule.record(subtype, study, sample, kept)
    return schedule


def _fill(
    pair_set: PairSet,
    schedule: PairSchedule,
    bases: Bases,
    wordings: Wordings,
    editor: Editor,
    pulse: Callable[[], None],
) -> None:
    while slots := schedule.next_round():
        was_drawing = schedule.samples_are_worth_drawing
        for batch in _batches(slots, bases.studies_at_once):
            pulse()
            attempts = _attempt(pair_set, batch, bases, wordings, editor)
            pairs = [each for each in attempts if isinstance(each, Pair)]
            with transaction.atomic():
                Pair.objects.bulk_create(pairs, ignore_conflicts=True)
                Drop.objects.bulk_create([each for each in attempts if isinstance(each, Drop)], ignore_conflicts=True)
            for each in attempts:
                schedule.record(each.subtype, each.study_id, each.sample, isinstance(each, Pair))
            if was_drawing and not schedule.samples_are_worth_drawing:
                break


def _batches(slots: Sequence[Slot], largest: int) -> Iterator[list[Slot]]:
    """Small at first, so that a model that cannot write is found out cheaply."""
    size = 8
    for _, of_sample in groupby(slots, lambda slot: slot.sample):
        by_study = [list(own) for _, own in groupby(of_sample, lambda slot: slot.study.study_id)]
        while by_study:
            yield [slot for own in by_study[:size] for slot in own]
            by_study, size = by_study[size:], min(6 * size, largest)


def _attempt(
    pair_set: PairSet, slots: Sequence[Slot], bases: Bases, wordings: Wordings, editor: Editor
) -> list[Pair | Drop]:
    sample = slots[0].sample
    sources = dict(
        Study.objects.filter(pk__in={slot.study.study_id for slot in slots}).values_list("pk", study_digest(""))
    )
    studies = studies_of([slot.study for slot in slots])
    texts = bases.of([studies[pk] for pk in dict.fromkeys(slot.study.study_id for slot in slots)], sample)
    if sample == REPORT:
        flaws = {pk: flaw_in_report(studies[pk].report.text, text, wordings.vocabulary) for pk, text in texts.items()}
    else:
        flaws = {pk: flaw_in_sample(text) for pk, text in texts.items()}
        flaws |= dict.fromkeys(texts.keys() & bases.screening.faults.keys(), Cause.UNREADABLE)
    tasks = {}
    for index, (slot, wording) in enumerate(zip(slots, wordings.of(slots), strict=True)):
        if not flaws[pk := slot.study.study_id]:
            report, documented = studies[pk].report.text, slot.study.documented
            tasks[index] = Task(
                texts[pk], slot.subtype, report, documented, wording, wordings.vocabulary, sample == REPORT
            )
    edited = dict(zip(tasks, editor(list(tasks.values())), strict=True))

    attempts: list[Pair | Drop] = []
    for index, slot in enumerate(slots):
        pk, versions = slot.study.study_id, edited.get(index)
        cause = flaw_in_pair(tasks[index], versions, bases.count_tokens) if versions else flaws[pk] or Cause.NO_ANSWER
        fields = {"pair_set": pair_set, "study_id": pk, "subtype": slot.subtype.slug, "sample": sample}
        fields |= {"stratum": slot.study.documented.stratum(slot.subtype), "base": texts[pk]}
        fields |= asdict(versions) if versions else {}
        attempts.append(Drop(cause=cause, **fields) if cause else Pair(source_digest=sources[pk], **fields))
    return attempts


def _finish(pair_set: PairSet, schedule: PairSchedule, vocabulary: Vocabulary) -> None:
    training = [quota for quota in schedule.quotas if quota.split == Split.TRAIN]
    lacking = {quota.subtype: quota for quota in training if not schedule.kept(quota)}
    pair_set.subtypes = [quota.subtype.slug for quota in training if quota.labeled and quota.subtype not in lacking]
    if not pair_set.subtypes:
        raise UserError(
            "No subtype has both labeled and unlabeled pairs that survive the filters. See the drops by cause at "
            f"{pair_set.get_absolute_url()}, then choose other subtypes or another editor."
        )
    pair_set.notes = [
        *_notes_on_bases(pair_set, schedule),
        *(
            f"{vocabulary.name(subtype)} is left out: it has no {_half(quota)} pair."
            for subtype, quota in lacking.items()
        ),
        *(
            f"{vocabulary.name(quota.subtype)} has {kept:,} {_half(quota)} training pairs, "
            f"not the {quota.wanted:,} asked for."
            for quota in training
            if quota.subtype not in lacking and (kept := schedule.kept(quota)) < quota.wanted
        ),
    ]
    pair_set.complete = True
    pair_set.save()
    pair_set.editor_answers.all().delete()


def _half(quota: Quota) -> str:
    return "labeled" if quota.labeled else "unlabeled"


def _notes_on_bases(pair_set: PairSet, schedule: PairSchedule) -> Iterator[str]:
    if not schedule.has_model:
        yield "No model was sampled: the reference report is the base of every pair."
    elif from_reports := pair_set.pairs.filter(sample=REPORT).count():
        yield (
            f"The reference report is the base of {from_reports:,} of {pair_set.pairs.count():,} pairs, since too few "
            f"samples of {pair_set.model} survived ({schedule.samples_survived:,} of {schedule.samples_tried:,})."
        )
