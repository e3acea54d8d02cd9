from typing import Any

from django import forms

from jobs.models import Plan
from training.forms import TargetsForm
from training.pairs.config import PAIRS_PER_SUBTYPE
from training.pairs.job_kinds import plan_pairs
from training.pairs.prompts import CONTRAST, CORRECTION
from training.pairs.targets import choose_subtypes, labeled_counts
from usecases.forms import register


class PromptField(forms.CharField):
    widget = forms.Textarea

    def clean(self, value: Any) -> str:
        """Browsers send other line ends, which would make the default prompt look like a new one."""
        return str(super().clean(value)).replace("\r\n", "\n")


@register
class PairsForm(TargetsForm):
    slug = "pairs"
    group = "Training"
    order = 40
    title = "Make pairs"
    purpose = "Sample a model's reports, correct them, and write each with and without a subtype."
    button = "Make pairs"
    main_fields = ("dataset", "model", "pairs_per_subtype", "editor")
    preview_template = "pairs/preview.html"

    pairs_per_subtype = forms.IntegerField(initial=PAIRS_PER_SUBTYPE, min_value=2, max_value=10**6)
    editor = forms.ChoiceField(choices=[("rules", "Rules"), ("llm", "The LLM endpoint, in two stages")])
    validation_pairs_per_subtype = forms.IntegerField(initial=0, min_value=0, max_value=10**6)
    from_reports = forms.BooleanField(required=False, label="Sample no model: edit the reports themselves")
    uncertain_is_stated = forms.BooleanField(required=False, initial=True, label="An uncertain finding is stated")
    correction_prompt = PromptField(
        initial=CORRECTION, help_text="The LLM's first stage. $report and $draft are filled in."
    )
    contrast_prompt = PromptField(
        initial=CONTRAST, help_text="Its second. $draft, $target, $sentence, $denial and $documented are filled in."
    )

    def plan(self) -> Plan:
        data = self.cleaned_data
        passed = ("pairs_per_subtype", "validation_pairs_per_subtype", "seed", "editor", "uncertain_is_stated")
        choices = {name: data[name] for name in (*passed, "correction_prompt", "contrast_prompt")}
        model = None if data["from_reports"] else self.chosen_model
        return plan_pairs(data["dataset"], model, self.chosen_labels, data["subtypes"], **choices)

    def preview(self) -> dict[str, Any]:
        self.plan()
        data, labels = self.cleaned_data, self.chosen_labels
        subtypes, notes = choose_subtypes(data["dataset"], labels, data["subtypes"], data["uncertain_is_stated"])
        counts = labeled_counts(data["dataset"], labels, subtypes, data["uncertain_is_stated"])
        return {"counts": counts, "notes": notes}
