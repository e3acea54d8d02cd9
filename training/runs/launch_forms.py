from dataclasses import fields
from functools import partial
from typing import Any

from django import forms

from accounts.models import User
from errors import UserError
from inference.models import ReportModel
from inference.registry import MEDGEMMA, NV_REASON, SMOLVLM, bare_model, default_backbone, model_or_backbone
from jobs.models import Plan, Queue, Worker
from studies.access import datasets_for, open_studies
from studies.datasets.forms import DatasetLaunchForm
from studies.models import LabelSet, Source
from training.forms import InDatasetChoiceField, WordsField
from training.methods import TrainingMethod
from training.pairs.models import PairSet
from training.pairs.targets import learnable_studies
from training.presets import PRESETS, Settings
from training.runs.examples import target_samples
from training.runs.exchange import import_result
from training.runs.forecast import forecast
from training.runs.job_kinds import plan_training
from training.runs.launching import labels_at_hand
from training.runs.orders import RATE_SOURCES, REWARDS, TrainingConfig, at_image_size, make_order
from usecases.forms import LaunchForm, register


def setting_field(default: Any, meaning: str) -> forms.Field:
    if isinstance(default, bool):
        choices = [("", "As in the preset"), ("True", "Yes"), ("False", "No")]
        return forms.NullBooleanField(help_text=meaning, widget=forms.Select(choices=choices), required=False)
    kind = forms.IntegerField if isinstance(default, int) else forms.FloatField
    return kind(help_text=meaning, required=False, widget=forms.NumberInput({"placeholder": "As in the preset"}))


@register
class TrainForm(DatasetLaunchForm):
    slug, group, order = "train", "Training", 10
    title = "Train a model"
    purpose = "SFT, PU-DPO or one of their baselines. The pairs, hidden rates or rollouts that it lacks are made first."
    main_fields = ("dataset", "start", "method")
    preview_template = "runs/forecast.html"

    start = forms.ChoiceField(label="Starting model", required=False)
    method = forms.ChoiceField(choices=[(method.value, method.label) for method in TrainingMethod])
    preset = forms.ChoiceField(choices=PRESETS, required=False)
    name = forms.CharField(required=False, help_text="Of the model. By default, the dataset's and the method's.")
    backbone = forms.CharField(required=False, help_text="A hub name or a folder, in place of the starting model.")
    image_size = forms.IntegerField(required=False, min_value=1, help_text="In pixels, for a run from a backbone.")
    label_set = InDatasetChoiceField(empty_label="The rule labeler's", label="Labels of the reports")
    subtypes = WordsField(
        required=False, help_text="Such as pleural_effusion/small/left or cardiomegaly. By default the paper's seven."
    )
    ignore_uncertain = forms.BooleanField(label="An uncertain mention does not count as stated", required=False)
    editor = forms.ChoiceField(choices={"rules": "Rules", "llm": "LLM"}, required=False, label="Editor of the pairs")
    pair_set = InDatasetChoiceField(empty_label="Made from the starting model", label="Pairs")
    rate_source = forms.ChoiceField(
        choices={"": "As given below, else BBE", **RATE_SOURCES}, required=False, label="Hidden rates from"
    )
    rate_reference = InDatasetChoiceField(label="Radiologists' labels")
    hidden_rates = forms.CharField(
        required=False, label="Typed hidden rates", help_text="0.12, or cardiomegaly/mild=0.12, atelectasis=0.2"
    )
    stratify_by = forms.CharField(
        required=False, label="Hidden rates per stratum of", help_text="view, age, sex, any attribute, or score-band."
    )
    sweep = forms.BooleanField(required=False, label="Also train at hidden rates 0.03 lower and higher")
    reward = forms.ChoiceField(choices=REWARDS, required=False, label="GRPO's reward")
    gpus = forms.IntegerField(label="GPUs", initial=1, min_value=1, required=False)
    elsewhere = forms.BooleanField(required=False, label="Only export it as files, to be trained on another machine")
    learning_rates = WordsField(required=False, help_text="One, or a grid from which validation chooses.")

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, user=user, **kwargs)
        datasets, own = datasets_for(user), self.fields
        trained = ReportModel.objects.filter(dataset__in=datasets, guidance="").exclude(adapter="")
        bare = ReportModel.objects.filter(adapter="").exclude(children=None).values_list("backbone", flat=True)
        label_sets = LabelSet.objects.filter(dataset__in=datasets).select_related("dataset").order_by("dataset", "name")
        own["start"].choices = [  # type: ignore[attr-defined]
            ("", "The dataset's latest SFT model, else the backbone"),
            ("Trained models", [(model.name, model.name) for model in trained]),
            (
                "Backbones",
                [(name, name) for name in dict.fromkeys([default_backbone(), SMOLVLM, MEDGEMMA, NV_REASON, *bare])],
            ),
        ]
        own["label_set"].queryset = label_sets.filter(source=Source.REPORT)  # type: ignore[attr-defined]
        own["rate_reference"].queryset = label_sets.filter(source=Source.IMAGE, for_hidden_rates=True)  # type: ignore[attr-defined]
        own["pair_set"].queryset = PairSet.objects.filter(dataset__in=datasets, complete=True).select_related("dataset")  # type: ignore[attr-defined]
        for setting in fields(Settings):
            if setting.name != "learning_rate":
                own[setting.name] = setting_field(setting.default, setting.metadata["meaning"])

    def clean_learning_rates(self) -> list[float]:
        return [forms.FloatField().clean(word) for word in self.cleaned_data["learning_rates"]]

    def chosen_start(self) -> ReportModel | None:
        given = self.cleaned_data
        if given["backbone"]:
            return bare_model(given["backbone"], given["image_size"])
        return at_image_size(model_or_backbone(given["start"]) if given["start"] else None, given["image_size"])

    def make_order(self) -> TrainingConfig:
        given = self.cleaned_data
        as_they_are = (
            "name",
            "label_set",
            "subtypes",
            "pair_set",
            "rate_source",
            "rate_reference",
            "hidden_rates",
            "stratify_by",
            "sweep",
            "reward",
            "elsewhere",
            "learning_rates",
        )
        return make_order(
            given["dataset"],
            TrainingMethod(given["method"]),
            start=self.chosen_start(),
            preset_name=given["preset"] or "machine",
            overrides={each.name: given[each.name] for each in fields(Settings) if given.get(each.name) is not None},
            uncertain_is_stated=not given["ignore_uncertain"],
            editor=given["editor"] or "rules",
            gpus=given["gpus"] or 1,
            **{name: given[name] for name in as_they_are},
        )

    def preview(self) -> dict[str, Any]:
        order = self.make_order()
        expected = forecast(order)
        require_workers(1 if order.elsewhere else order.gpus)
        return {
            "forecast": expected,
            "start": ReportModel.objects.get(pk=order.start_id),
            "settings": Settings(**order.settings),
            "order": order,
            "samples": partial(self._samples, order),  # Only the page needs them, and launching does not.
        }

    def _samples(self, order: TrainingConfig) -> list[tuple[str, str]]:
        if TrainingMethod(order.method) is not TrainingMethod.SFT:
            return []
        studies = learnable_studies(self.cleaned_data["dataset"]).filter(pk__in=open_studies(self.user).values("pk"))
        return target_samples(studies, labels_at_hand(order), order)

    def plan(self) -> Plan:
        return plan_training(self.preview()["order"])


def require_workers(gpus: int = 1) -> None:
    for queue in (Queue.CPU, Queue.GPU):
        if not Worker.objects.serving(queue):
            raise UserError(f"No worker takes jobs from the queue “{queue}”. Start one with `overread worker`.")
    most = max(len(worker.gpus) for worker in Worker.objects.serving(Queue.GPU))
    if gpus > max(1, most):
        raise UserError(f"No worker owns {gpus} GPUs; the most is {most}. Ask for fewer, or start one with `--gpus`.")


@register
class ImportRunForm(LaunchForm):
    slug, group, order = "import-run", "Training", 90
    title = "Import a run's result"
    purpose = "The result of a run that was exported from here and trained on another machine becomes a model."
    button = "Import"

    result = forms.FileField(help_text="The result.zip that the trainer left in the run's folder.")

    def launch(self) -> str:
        return import_result(self.cleaned_data["result"], self.user).get_absolute_url()
