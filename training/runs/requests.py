from dataclasses import fields, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Self

from django import forms
from django.urls import reverse

from accounts.models import User
from errors import UserError
from inference.models import ReportModel
from inference.registry import MEDGEMMA, NV_REASON, SMOLVLM, bare_model, default_backbone
from jobs import lifecycle
from jobs.kinds import job_kind
from jobs.models import ACTIVE, Job, Queue, Result, State
from jobs.running import RunningJob
from studies.access import datasets_for, open_studies
from studies.importing.stored_images import examine_older_images
from studies.models import Image, LabelSet
from training.methods import TrainingMethod
from training.pairs.targets import learnable_studies
from training.presets import Settings
from training.runs import launching
from training.runs.config import TrainingConfig
from training.runs.examples import target_samples
from training.runs.exchange import export_folder, export_zip, import_result
from training.runs.fitting import register_model, train_folder
from training.runs.forecast import forecast
from training.runs.models import Run
from training.runs.preparing import prepare_folder
from training.runs.rollouts import draw_rollouts
from training.trainer.folder import RunFolder
from usecases.forms import LaunchForm, LaunchPage, launch_page
from usecases.requests import JobRequest, Request, Rows, option, require_workers

SETTINGS = [setting for setting in fields(Settings) if setting.name != "learning_rate"]


class TrainingForm(LaunchForm):
    start = forms.ChoiceField(label="Starting model", required=False)
    backbone = forms.CharField(required=False, help_text="A hub name or a folder, in place of the starting model.")

    def __init__(self, page: LaunchPage, *args: Any, user: User) -> None:
        super().__init__(page, *args, user=user)
        trained = ReportModel.objects.filter(dataset__in=datasets_for(user), guidance="").exclude(adapter="")
        bare = (
            ReportModel.objects.filter(adapter="", endpoint="")
            .exclude(children=None)
            .values_list("backbone", flat=True)
        )
        backbones = dict.fromkeys([default_backbone(), SMOLVLM, MEDGEMMA, NV_REASON, *bare])
        self.fields["start"].choices = [  # type: ignore[attr-defined]
            ("", "The dataset's latest SFT model, else the backbone"),
            ("Trained models", [(model.name, model.name) for model in trained]),
            ("Backbones", [(name, name) for name in backbones]),
        ]
        self.fields |= {each.name: _setting_field(each.default, each.metadata["meaning"]) for each in SETTINGS}

    def request(self, **values: Any) -> Request:
        given, start = self.cleaned_data, None
        if name := given["backbone"] or given["start"]:
            start = (not given["backbone"] and ReportModel.objects.filter(name=name).first()) or bare_model(name)
        return super().request(start=start, settings=settings_among(given))


def _setting_field(default: Any, meaning: str) -> forms.Field:
    if isinstance(default, bool):
        choices = [("", "As in the preset"), ("True", "Yes"), ("False", "No")]
        return forms.NullBooleanField(help_text=meaning, widget=forms.Select(choices=choices), required=False)
    kind = forms.IntegerField if isinstance(default, int) else forms.FloatField
    return kind(help_text=meaning, required=False, widget=forms.NumberInput({"placeholder": "As in the preset"}))


def settings_among(given: dict[str, Any]) -> dict[str, Any]:
    return {each.name: given[each.name] for each in SETTINGS if given[each.name] is not None}


@launch_page(
    "train", "Training", 10, "Train a model", form=TrainingForm,
    main=("dataset", "start", "method"), preview="runs/forecast.html",
)  # fmt: skip
class TrainingRequest(TrainingConfig, JobRequest):
    """SFT, PU-DPO or one of their baselines. The pairs, hidden rates or rollouts that it lacks are made first."""

    kind, told_apart_by = "train", ("method",)

    def validate(self, user: User | None) -> Self:
        checked = super().validate(user)
        if user:
            require_workers(1 if self.elsewhere else self.gpus)
        if self.name:
            checked._require_free_name()
        return checked

    def _require_free_name(self) -> None:
        """Asking again for work that is unfinished takes nobody's name."""
        same = lifecycle.same_job(self.unsaved_plan())
        own = same.pk if same and same.state != State.DONE else 0
        names = [f"{self.name} ({variant})" if variant else self.name for variant, *_ in self.variants()]
        models = ReportModel.objects.filter(name__in=names).exclude(run__launch=own)
        jobs = Job.objects.filter(kind=self.kind, state__in=ACTIVE, arguments__name=self.name).exclude(pk=own)
        if models.exists() or jobs.exists():
            raise UserError(f"The name {self.name!r} is taken by another model. Choose another.")

    def title(self) -> str:
        return f"Train {TrainingMethod(self.method).label} on {self.dataset}"

    def preview(self, user: User) -> dict[str, Any]:
        method, samples = TrainingMethod(self.method), []
        if method is TrainingMethod.SFT:
            studies = learnable_studies(self.dataset).filter(pk__in=open_studies(user).values("pk"))
            samples = target_samples(studies, self.labels_at_hand(), self)
        return {
            "forecast": forecast(self),
            "samples": samples,
            "rate_source": method.uses_hidden_rates and self.origin_of_rates,
        }

    def run(self, job: RunningJob) -> Result:
        """Makes what it lacks, then has each of its runs trained."""
        pair_set, rates = None, {}
        for note in self.differences_from_paper():
            job.note(note)
        examine_older_images(job, Image.objects.filter(study__dataset=self.dataset))
        method, label_set = TrainingMethod(self.method), launching.ensure_labels(job, self)
        if method.uses_pairs:
            subtypes, notes = self.targets(label_set)
            for note in notes:
                job.note(note)
            if method.uses_hidden_rates:
                rates = launching.ensure_hidden_rates(job, self, label_set, subtypes)
            pair_set = launching.ensure_pairs(job, self, label_set, subtypes)
        elif method is TrainingMethod.GRPO:
            job.stage(roll_out.plan("Draw rollouts", config=self.as_json(), label_set_id=label_set.pk))

        runs = launching.create_runs(job, self, label_set, pair_set, rates)
        url = (
            reverse("runs:overlay", query={"runs": [run.pk for run in runs]})
            if runs[1:]
            else runs[0].get_absolute_url()
        )
        job.link(url)
        if self.elsewhere:
            job.stages([RunExportRequest(training=run).plan() for run in runs])
            return {
                "runs": [run.pk for run in runs],
                "url": url,
                "summary": "Each run's page has its files to download.",
            }

        job.stages([replace(fit.plan(str(run), run_id=run.pk), gpus=self.gpus) for run in runs])
        for run in runs:
            run.refresh_from_db()  # After a retry, a stage may have ended since they were read.
        best = launching.settle_grid(runs)
        return {
            "model": str(best.model),
            "run": best.pk,
            "models": [str(run.model) for run in runs],
            "losses": [record["loss"] for record in best.folder.metrics()],
            "summary": f"Trained {best.model}.",
            "url": url,
        }


@job_kind("roll_out", Queue.GPU)
def roll_out(job: RunningJob, config: dict[str, Any], label_set_id: int) -> Result:
    asked = TrainingConfig.from_json(config)
    drawn = draw_rollouts(job, asked.start, LabelSet.objects.get(pk=label_set_id), asked)
    return {"summary": f"{asked.start} has rollouts for {drawn:,} studies."}


@job_kind("fit", Queue.GPU, told_apart_by=("run_id",))
def fit(job: RunningJob, run_id: int) -> Result:
    Run.objects.filter(pk=run_id).update(job=job.row)
    run = Run.objects.get(pk=run_id)
    job.link(run.get_absolute_url())
    config = TrainingConfig.of(run)
    if not run.folder.result_file.exists():
        prepare_folder(job, run, config)
    train_folder(job, run.folder, config.gpus)
    return {"summary": f"Trained {register_model(run)}.", "url": run.get_absolute_url()}


def _run_numbered(_: None, number: str) -> Run:
    if run := Run.objects.filter(pk=number if number.isdecimal() else 0).first():
        return run
    raise UserError(f"There is no run {number}. Make one by training for another machine.")


RUNS = Rows(lambda user: Run.objects.filter(dataset__in=datasets_for(user)), _run_numbered, "pk")


class RunExportRequest(JobRequest):
    """Write a run as files, to be trained with `python -m training.trainer FOLDER` on a machine without a database."""

    kind, told_apart_by = "export_run", ("training_id",)

    training: Run = option("Its number, as `train --elsewhere` prints it.", flag="RUN", rows=RUNS)
    destination: str = option(default="", flag="FOLDER")
    """Without one, a zip that the run's page offers."""

    def validate(self, user: User | None) -> Self:
        return replace(self, destination=self.destination and str(Path(self.destination).resolve()))

    def title(self) -> str:
        return f"Export {self.training}"

    def filed_under(self, user: User | None) -> str:
        return self.training.dataset.name

    def run(self, job: RunningJob) -> Result:
        run = self.training
        prepare_folder(job, run, TrainingConfig.of(run))
        if self.destination:
            export_folder(job, run, Path(self.destination))
        else:
            export_zip(job, run)
        return {
            "summary": "Exported. Train it with `python -m training.trainer FOLDER`.",
            "url": run.get_absolute_url(),
        }


class ResultForm(LaunchForm):
    result = forms.FileField(help_text="The result.zip that the trainer left in the run's folder.")

    def launch(self) -> str:
        with NamedTemporaryFile() as file:
            file.writelines(self.cleaned_data["result"].chunks())
            file.flush()
            return str(self.request(path=file.name).submit(self.user).get_absolute_url())


@launch_page("import-run", "Training", 90, "Import a run's result", button="Import", form=ResultForm)
class RunImportRequest(Request):
    """The result of a run that was exported from here and trained on another machine becomes a model."""

    path: str = option("The run's folder, or the result.zip in it.", flag="PATH", on_page=False)

    def carry_out(self, user: User | None) -> ReportModel:
        path = Path(self.path)
        return import_result(RunFolder(path).result_zip if path.is_dir() else path, user)
