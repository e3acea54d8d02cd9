from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from errors import UserError
from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.labels.job_kinds import current_labels
from studies.llm_endpoint import require_llm
from studies.models import Dataset, LabelSet
from training.pairs.config import PairConfig
from training.pairs.prompts import CONTRAST, CORRECTION
from training.pairs.targets import choose_subtypes, learnable_studies, with_text


def plan_pairs(
    dataset: Dataset,
    model: ReportModel | None,
    label_set: LabelSet,
    subtypes: Sequence[Subtype | str] | None,
    pairs_per_subtype: int,
    validation_pairs_per_subtype: int = 0,
    seed: int = 0,
    editor: str = "rules",
    uncertain_is_stated: bool = True,
    correction_prompt: str = CORRECTION,
    contrast_prompt: str = CONTRAST,
) -> Plan:
    """With no model the reports are the bases. The prompts are for the LLM editor."""
    if not with_text(learnable_studies(dataset), label_set).exists():
        raise UserError(f"{dataset} has no training study with a frontal image and a report. Import some first.")
    if model and not model.backbone:
        raise UserError(f"{model} has only drafts that were made elsewhere, and cannot be sampled. Choose another.")
    targets, notes = choose_subtypes(dataset, label_set, subtypes, uncertain_is_stated)
    slugs = [subtype.slug for subtype in targets]
    recipe = PairConfig(slugs, pairs_per_subtype, validation_pairs_per_subtype, seed, uncertain_is_stated)
    if editor != recipe.editor:
        recipe = replace(recipe, editor=editor, correction_prompt=correction_prompt, contrast_prompt=contrast_prompt)
        require_llm()
    plan = make_pair_set.plan(
        f"Make pairs from {model or 'the reports'}",
        dataset_id=dataset.pk,
        model_id=model.pk if model else None,
        label_set_id=label_set.pk,
        recipe=asdict(recipe),
        notes=[] if subtypes else notes,
    )
    return plan if model else replace(plan, queue=Queue.CPU)


@job_kind("pairs", Queue.GPU)
def make_pair_set(
    job: RunningJob, dataset_id: int, model_id: int | None, label_set_id: int, recipe: dict[str, Any], notes: list[str]
) -> Result:
    from training.pairs.making import make_pairs

    dataset, label_set = Dataset.objects.get(pk=dataset_id), current_labels(job, label_set_id)
    model = ReportModel.objects.get(pk=model_id) if model_id else None
    pair_set = make_pairs(dataset, model, label_set, PairConfig(**recipe), job.progress, job.note)
    for note in (*notes, *pair_set.notes):
        job.note(note)
    pairs, drops = pair_set.pairs.count(), list(pair_set.drops.values_list("cause", flat=True))
    return {
        "pair_set": pair_set.pk,
        "subtypes": pair_set.subtypes,
        "pairs": pairs,
        "drops": {cause: drops.count(cause) for cause in sorted(set(drops))},
        "leak": {finding: leak.as_json() for finding, leak in pair_set.leak_by_finding().items()},
        "summary": f"{pair_set} has {pairs:,} pairs. The filters dropped {len(drops):,} more.",
        "url": pair_set.get_absolute_url(),
    }
