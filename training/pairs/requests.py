from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from django import forms

from accounts.models import User
from errors import UserError
from inference.models import ReportModel
from inference.requests import WRITING_MODELS
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.labels.requests import current_labels
from studies.llm_endpoint import require_llm
from training.pairs.config import PAIRS_PER_SUBTYPE, PairConfig
from training.pairs.prompts import CONTRAST, CORRECTION
from training.pairs.targets import choose_subtypes, labeled_counts, learnable_studies, with_text
from training.readings import readings_of
from training.requests import EDITORS, OnSubtypes, default_start
from usecases.forms import launch_page
from usecases.requests import option


def _prompt_option(default: str, help: str) -> Any:
    return option(help, default=default, flag=None, for_form={"widget": forms.Textarea})


@launch_page(
    "pairs", "Training", 40, "Make pairs", button="Make pairs",
    main=("dataset", "model", "pairs_per_subtype", "editor"), preview="pairs/preview.html",
)  # fmt: skip
class PairsRequest(OnSubtypes):
    """Sample a model's reports, correct them, and write each with and without a subtype."""

    kind = "pairs"

    model: ReportModel | None = option(
        default=None, rows=WRITING_MODELS, empty="The dataset's latest SFT model, else the backbone"
    )
    from_reports: bool = option(default=False, label="Sample no model: edit the reports themselves")
    pairs_per_subtype: int = option(default=PAIRS_PER_SUBTYPE, flag="--pairs")
    validation_pairs_per_subtype: int = option(default=0, flag="--validation-pairs")
    editor: str = option(default="rules", choices=EDITORS)
    uncertain_is_stated: bool = option(default=True, label="An uncertain finding is stated", flag=None)
    correction_prompt: str = _prompt_option(CORRECTION, "The LLM's first stage. $report and $draft are filled in.")
    contrast_prompt: str = _prompt_option(
        CONTRAST, "Its second. $draft, $target, $sentence, $denial and $documented are filled in."
    )
    uses_readings: bool = True
    notes: Sequence[str] = ()

    def config(self) -> PairConfig:
        counts = (self.pairs_per_subtype, self.validation_pairs_per_subtype)
        prompts = (self.correction_prompt, self.contrast_prompt) if self.editor == "llm" else ("", "")
        return PairConfig(list(self.subtypes), *counts, self.seed, self.uncertain_is_stated, self.editor, "", *prompts)

    def validate(self, user: User | None) -> Self:
        dataset, label_set = self.dataset, self.report_labels()
        model = None if self.from_reports else self.model or default_start(dataset)
        if not with_text(learnable_studies(dataset), label_set).exists():
            raise UserError(f"{dataset} has no training study with a frontal image and a report. Import some first.")
        if model and not model.has_weights:
            raise UserError(f"{model.why_no_weights}, and cannot be sampled. Choose another.")
        targets, notes = choose_subtypes(dataset, label_set, self.subtypes, self.uncertain_is_stated)
        if self.config().editor == "llm":
            require_llm()
        notes = [] if self.subtypes else notes
        return replace(self, label_set=label_set, model=model, subtypes=list(map(str, targets)), notes=notes)

    def title(self) -> str:
        return f"Make pairs from {self.model or 'the reports'}"

    def chosen_queue(self) -> Queue:
        return Queue.GPU if self.model else Queue.CPU

    def preview(self, user: User) -> dict[str, Any]:
        subtypes, few = choose_subtypes(self.dataset, self.label_set, self.subtypes, self.uncertain_is_stated)
        counts = labeled_counts(self.dataset, self.label_set, subtypes, self.uncertain_is_stated)
        return {"counts": counts, "notes": self.notes or few}

    def run(self, job: RunningJob) -> Result:
        from training.pairs.making import make_pairs

        label_set = current_labels(job, self.label_set.pk)
        read = readings_of(self.dataset).keys() if self.uses_readings else ()
        pair_set = make_pairs(self.dataset, self.model, label_set, self.config(), job.progress, job.note, read)
        for note in (*self.notes, *pair_set.notes):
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
