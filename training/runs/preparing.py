"""Writing a run's folder. It is written again only if a report or image that it rests on changes or is lost."""

import shutil
from collections.abc import Callable, Collection, Iterator
from typing import Any

from errors import UserError
from inference.models import ReportModel
from inference.registry import pinned_source
from inference.study_inputs import each_input
from jobs.running import RunningJob
from storage.batching import batches
from storage.files import written_whole
from studies.derived import study_digest
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.images.screening import Screening
from studies.models import SignedText, Study
from studies.splits import Split
from training.batches import Example, two_sided
from training.methods import TrainingMethod
from training.presets import Settings
from training.runs import examples
from training.runs.config import TrainingConfig
from training.runs.examples import Examples
from training.runs.models import Run
from training.runs.rollouts import choose_reward, rollout_examples
from training.trainer.folder import PARTS, RunConfig, RunFolder, read_json, write_json

Source = Callable[[Split], Examples]


def prepare_folder(job: RunningJob, run: Run, config: TrainingConfig) -> None:
    method, settings, folder = TrainingMethod(run.method), Settings(**run.settings), run.folder
    screening = Screening()
    if folder.recipe_file.exists():
        if _still_holds(run, screening):
            return
        job.note("Some of its reports or images changed after this run was prepared, so it goes on with new examples.")
        folder.recipe_file.unlink()
    job.progress("Gathering examples")

    def readable(chosen: Examples) -> Examples:
        return ((study, example) for study, example in chosen if screening.passes(study))

    def examples_in(split: Split) -> Examples:
        return readable(source(split))

    source = _source_of_examples(job, run, config)
    trainable_in = _only_trainable_pairs(job, run, examples_in, screening) if method.uses_pairs else examples_in
    if not (studies := _write_part(run, "train", trainable_in(Split.TRAIN))):
        screening.require_some()
        raise UserError(f"No training report of {run.dataset} has findings or an impression. Check the import.")
    if run.label_set.draft_in_view:
        job.note(_note_on_signed_reports(run, studies))
    studies |= _write_part(run, "validation", trainable_in(Split.VALIDATION))
    # Reports would count a recovered finding as an error, so pairs are judged by an image reference or not at all.
    reference = examples.image_reference(run) if method.uses_pairs else run.label_set
    to_choose_by = _write_part(
        run, "choice", readable(examples.choice_examples(run, reference, config) if reference else [])
    )
    screening.conclude(job.note)
    write_json(folder.sources_file, _digests_of(run, studies | to_choose_by))

    run.notes = list(dict.fromkeys([*run.notes, *job.row.notes]))
    run.save(update_fields=["notes"])
    subtypes = [Subtype.parse(slug) for slug in run.pair_set.subtypes] if run.pair_set else []
    complete_folder(
        folder,
        run.key.hex,
        method,
        run.start,
        settings,
        hidden_rates=examples.rates_of_unread(run, config),
        prevalence=examples.prevalence(run, config, subtypes) if settings.natural_weighting else {},
        keep_last=method.uses_pairs and not to_choose_by,
        choice_findings=[finding for finding in reference.findings if finding != "no_finding"] if reference else [],
    )


def complete_folder(
    folder: RunFolder, name: str, method: TrainingMethod, start: ReportModel, settings: Settings, **fields: Any
) -> None:
    """Once it has its examples. `fields` are RunConfig's. The recipe comes last, since it marks the folder as ready."""
    for part in PARTS:
        if not folder.examples_file(part).exists():
            folder.write_examples(part, ())
    if start.adapter_folder and not folder.start.exists():
        with written_whole(folder.start) as partial:
            shutil.copytree(start.adapter_folder, partial)
    fields |= {"vocabulary": site_vocabulary(), "prompt": start.prompt}
    folder.write_recipe(RunConfig(name, method, pinned_source(start), start.image_size, settings, **fields))


def _still_holds(run: Run, screening: Screening) -> bool:
    recorded = read_json(run.folder.sources_file)
    study_ids = list(map(int, recorded))
    return _digests_of(run, study_ids) == recorded and list(screening.readable(study_ids)) == study_ids


def _digests_of(run: Run, study_ids: Collection[int]) -> dict[str, str]:
    takes = run.start.inputs
    extra = {shown.study_id: shown.extra_digest for shown in each_input(takes, study_ids)} if takes else {}
    lots = (Study.objects.filter(pk__in=ids) for ids in batches(study_ids, examples.STUDIES_PER_QUERY))
    digests = (row for lot in lots for row in lot.values_list("pk", study_digest("")))
    return {str(pk): digest + extra.get(pk, "") for pk, digest in digests}


def _note_on_signed_reports(run: Run, studies: set[int]) -> str:
    simulated = dict(SignedText.objects.filter(study__dataset=run.dataset).values_list("study", "simulated"))
    used = [simulated[pk] for pk in studies if pk in simulated]
    note = f"Signed reports among its training studies: {len(used):,}. They were written with a draft in view."
    return note + (f" Simulated ones: {sum(used):,}." if any(used) else "")


def _write_part(run: Run, part: str, chosen: Examples) -> set[int]:
    """Streams the examples into the run's folder, and notes their patients. Returns their studies' ids."""
    patients: dict[int, int] = {}

    def noted() -> Iterator[Example]:
        for study, example in chosen:
            patients[study.pk] = study.patient_id
            yield example

    run.folder.write_examples(part, noted())
    run.fitted_patients.add(*patients.values())
    return set(patients)


def _source_of_examples(job: RunningJob, run: Run, config: TrainingConfig) -> Source:
    if run.method == TrainingMethod.GRPO:
        reward = choose_reward(job, config.reward)
        return lambda split: rollout_examples(job, run, config, split, reward)
    gather = examples.report_examples if run.method == TrainingMethod.SFT else examples.pair_examples
    return lambda split: gather(run, config, split)


def _only_trainable_pairs(job: RunningJob, run: Run, pairs_in: Source, screening: Screening) -> Source:
    assert run.pair_set
    if outdated := run.pair_set.why_outdated(run.pair_set.pairs.filter(outdated=True).count()):
        job.note(outdated)
    if unusable := run.pair_set.pairs.filter(usable=False).count():
        job.note(f"Pairs left out because an audit judged them unusable: {unusable:,}.")
    usable = two_sided(pair for _, pair in pairs_in(Split.TRAIN))
    if not usable:
        screening.require_some()
        raise UserError(
            outdated
            or f"{run.pair_set} has no subtype with both labeled and unlabeled pairs. See its page for the drops."
        )

    def is_trainable(pair: Example) -> bool:
        return pair.stratum in usable.get(pair.subtype, ())

    if left_out := sum(not is_trainable(pair) for _, pair in pairs_in(Split.TRAIN)):
        job.note(f"Pairs left out for want of labeled or unlabeled ones in their stratum: {left_out:,}.")
    return lambda split: ((study, pair) for study, pair in pairs_in(split) if is_trainable(pair))
