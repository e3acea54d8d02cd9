from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.http import urlencode

from accounts.models import User
from evaluation.reports.evaluations import studies_to_evaluate
from evaluation.reports.importing import import_drafts
from evaluation.reports.job_kinds import plan_evaluation
from evaluation.reports.leakage import leaked_patients
from inference.models import ReportModel
from inference.registry import bare_model, models_offered_to
from jobs.models import Plan
from studies.datasets.forms import DatasetLaunchForm
from studies.datasets.models import SPLIT_CHOICES
from studies.findings import TARGET_FINDINGS
from studies.findings.store import finding_choices
from studies.labelers import LABELERS
from usecases.forms import register


@register
class EvaluationForm(DatasetLaunchForm):
    slug = "evaluate"
    group = "Evaluation"
    title = "Evaluate models"
    purpose = "Draft reports with each model and compare them. The reference and the policy are chosen on the result."
    button = "Evaluate"
    order = 10
    main_fields = ("dataset", "baseline", "models", "split", "limit")
    preview_template = "evaluations/preview.html"

    baseline = forms.ModelChoiceField(
        ReportModel.objects.none(), to_field_name="name", required=False, help_text="Differences are taken from it."
    )
    models = forms.ModelMultipleChoiceField(
        ReportModel.objects.none(),
        to_field_name="name",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label="Compared with",
    )
    split = forms.ChoiceField(choices=[*SPLIT_CHOICES, ("all", "All")], initial="test")
    limit = forms.IntegerField(
        min_value=1, max_value=10**9, required=False, help_text="At most this many studies. Empty for the whole split."
    )
    backbone = forms.CharField(required=False, help_text="Also a bare backbone, by hub name or folder.")
    labelers = forms.MultipleChoiceField(
        choices=[(name, name) for name in LABELERS],
        initial=["rules"],
        widget=forms.CheckboxSelectMultiple,
        help_text="Each reads every draft and report. The result switches between them.",
    )
    findings = forms.MultipleChoiceField(
        choices=finding_choices,
        initial=list(TARGET_FINDINGS),
        widget=forms.CheckboxSelectMultiple,
        label="Preferences for",
        help_text="For AUC and calibration. The drafts are always judged on every finding.",
    )
    learned_scorers = forms.BooleanField(
        required=False, initial=True, label="BERTScore, RadGraph and RadCliQ, where their weights can be had"
    )
    allow_leakage = forms.BooleanField(
        required=False, label="Allow patients that a model was fitted on, and mark its figures"
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        known = models_offered_to(user)
        for name in ("baseline", "models"):
            self.fields[name].queryset = known  # type: ignore[attr-defined]
        if newest := known.exclude(dataset=None).first():
            baseline, *others = newest.ancestry()[-2:]
            self.initial.update(dataset=str(newest.dataset), baseline=baseline.name, models=list(map(str, others)))

    def plan(self) -> Plan:
        data = self.cleaned_data
        models = self._models() + ([bare_model(data["backbone"])] if data["backbone"] else [])
        options = {name: data[name] for name in ("labelers", "findings", "learned_scorers", "allow_leakage")}
        return plan_evaluation(data["dataset"], models, data["split"], data["limit"], **options)

    def preview(self) -> dict[str, Any]:
        data, models = self.cleaned_data, self._models()
        studies = studies_to_evaluate(data["dataset"], models, data["split"], data["limit"])
        rows = [
            (model, model.drafts.filter(study__in=studies).count(), leaked_patients(model, data["dataset"], studies))
            for model in models
        ]
        return {"studies": studies.count(), "rows": rows, "allow_leakage": data["allow_leakage"]}

    def _models(self) -> list[ReportModel]:
        return list(dict.fromkeys(filter(None, [self.cleaned_data["baseline"], *self.cleaned_data["models"]])))


@register
class ImportDraftsForm(DatasetLaunchForm):
    slug = "import-drafts"
    group = "Evaluation"
    title = "Import drafts"
    purpose = "Bring in the reports that a model wrote elsewhere, to evaluate it beside your own."
    button = "Import"
    order = 20
    main_fields = ("dataset", "file", "model")

    file = forms.FileField(
        help_text="CSV, XLSX or JSONL with the columns study (or image), and draft or findings and impression."
    )
    model = forms.CharField(
        required=False, label="Model's name", help_text="Empty for the column model, or the file's name."
    )
    study_column = forms.CharField(required=False)
    text_column = forms.CharField(required=False)
    replace = forms.BooleanField(required=False, label="Replace drafts that the model already has")

    def launch(self) -> str:
        """Leads on to the evaluation's form, whose preview counts the drafts."""
        data = self.cleaned_data
        with TemporaryDirectory() as folder:
            path = Path(folder) / Path(data["file"].name).name
            with path.open("wb") as file:
                file.writelines(data["file"].chunks())
            options = {name: data[name] for name in ("replace", "study_column", "text_column")}
            result = import_drafts(path, data["dataset"], data["model"], **options)
        baseline, *others = result["models"]
        query = {"dataset": data["dataset"].name, "baseline": baseline, "models": others or ""}
        self.confirmation = result["summary"]
        return f"{reverse('admin:launch', args=['evaluate'])}?{urlencode(query, doseq=True)}"
