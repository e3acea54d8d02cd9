from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from django import forms
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from accounts.log import Action, record
from accounts.models import User
from errors import UserError
from evaluation.reports.choices import ChoicesForm
from evaluation.reports.evaluations import default_models, open_evaluation, studies_to_evaluate
from evaluation.reports.importing import import_drafts
from evaluation.reports.judging import label_texts, score_texts
from evaluation.reports.leakage import examine_for_leakage, leaked_patients, refuse_leakage
from evaluation.reports.models import Evaluation
from evaluation.reports.rexrank import studies_listed_in
from evaluation.reports.scorers.scorer import LEARNED_SCORERS, RADEVAL
from inference.models import Draft, ReportModel
from inference.registry import bare_model, models_offered_to
from inference.requests import MODELS, DraftRequest
from jobs.kinds import job_kind
from jobs.models import Queue, Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.models import SPLIT_CHOICES
from studies.findings import TARGET_FINDINGS
from studies.findings.store import finding_choices, site_vocabulary
from studies.labelers import LABELERS, check_labeler, labeler_named
from studies.models import Patient, Study
from studies.patients.registry import fitted_on
from studies.patients.reserving import reserve
from studies.requests import SPLITS, OnDataset
from studies.splits import Split
from usecases.forms import LaunchForm, LaunchPage, launch_page
from usecases.requests import JobRequest, Request, option

DRAFT_FILES = "CSV, XLSX or JSONL with the columns study (or image), and draft or findings and impression."
NOT_RUN = "It was not run. Evaluate again with the learned scorers on; no draft is written twice."


def scorers_option() -> Any:
    return option("Such as green, ratescore or crimson.", default=(), label="Further metrics, of an installed RadEval")


class EvaluationForm(LaunchForm):
    baseline: forms.Field = forms.ModelChoiceField(
        None, to_field_name="name", required=False, help_text="Differences are taken from it."
    )
    backbone = forms.CharField(required=False, help_text="Also a bare backbone, by hub name or folder.")

    def __init__(self, page: LaunchPage, *args: Any, user: User) -> None:
        super().__init__(page, *args, user=user)
        self.fields["baseline"].queryset = known = models_offered_to(user)  # type: ignore[attr-defined]
        if newest := known.exclude(dataset=None).first():
            baseline, *others = newest.ancestry()[-2:]
            self.initial.update(dataset=str(newest.dataset), baseline=baseline.name, models=list(map(str, others)))

    def request(self, **values: Any) -> Request:
        given = self.cleaned_data
        models = [given["baseline"], *given["models"], given["backbone"] and bare_model(given["backbone"])]
        if not any(models):
            raise UserError("Choose at least one model, or name a backbone under “More settings”.")
        return super().request(models=list(filter(None, models)))

    def preview(self) -> dict[str, Any]:
        """Leakage is shown model by model, where launching refuses at the first."""
        self.cleaned_data["allow_leakage"], allowed = True, self.cleaned_data["allow_leakage"]
        return super().preview() | {"allow_leakage": allowed}


@launch_page(
    "evaluate", "Evaluation", 10, "Evaluate models", button="Evaluate", form=EvaluationForm,
    main=("dataset", "baseline", "models", "split", "limit"), preview="evaluations/preview.html",
)  # fmt: skip
class EvaluationRequest(OnDataset, JobRequest):
    """Draft reports with each model, and compare them against a reference, with intervals."""

    kind = "evaluate"

    models: Sequence[ReportModel] = option(
        default=(),
        label="Compared with",
        rows=MODELS,
        for_flag={"help": "Models or backbones, the baseline first. Default: the newest and its parent."},
    )
    split: str = option(default="test", choices=SPLITS)
    limit: int | None = option("At most this many studies.", default=None, least=1, empty="The whole split")
    labelers: Sequence[str] = option(
        "Each reads every draft and report. The result opens with the first.",
        default=("rules",),
        choices={name: name for name in LABELERS},
    )
    findings: Sequence[str] = option(
        "For AUC and calibration. The drafts are always judged on every finding.",
        default=TARGET_FINDINGS,
        label="Preferences for",
        choices=finding_choices,
    )
    learned_scorers: bool = option(
        default=True,
        label="BERTScore, RadGraph and RadCliQ, where their weights can be had",
        flag="--no-learned-scorers",
        for_flag={"help": "Skip BERTScore, RadGraph and RadCliQ."},
    )
    scorers: Sequence[str] = scorers_option()
    allow_leakage: bool = option(default=False, label="Allow patients that a model was fitted on, and mark its figures")
    choices: Mapping[str, str] = field(default_factory=dict)
    """Those of `ChoicesForm`, with which its page opens."""
    notes: Sequence[str] = ()

    def validate(self, user: User | None) -> Self:
        models = list({model.name: model for model in self.models or default_models(self.dataset)}.values())
        for name in self.labelers:
            check_labeler(name)
        studies = studies_to_evaluate(self.dataset, models, self.split, self.limit)
        if not self.allow_leakage:
            refuse_leakage(models, self.dataset, studies)
        labelers, findings = list(dict.fromkeys(self.labelers)), site_vocabulary().checked(self.findings)
        return replace(self, models=models, labelers=labelers, findings=findings)

    def title(self) -> str:
        return f"Evaluate {', '.join(model.name for model in self.models)}"

    def preview(self, user: User) -> dict[str, Any]:
        studies = studies_to_evaluate(self.dataset, self.models, self.split, self.limit)
        drafts = Draft.objects.filter(study__in=studies)
        rows = [
            (model, drafts.filter(model=model.pk or 0).count(), leaked_patients(model, self.dataset, studies))
            for model in self.models
        ]
        return {"studies": studies.count(), "rows": rows}

    def run(self, job: RunningJob) -> Result:
        from evaluation.reports.scorers.overlap import Overlap

        dataset, models = self.dataset, self.models
        readers = [
            labeler_named(name) for name in self.labelers
        ]  # One that is missing fails before any draft is written.
        examine_for_leakage(job, models, dataset)
        if not self.allow_leakage:
            refuse_leakage(models, dataset, studies_to_evaluate(dataset, models, self.split, self.limit))
        for guided in (False, True):  # A guided model's drafts are made from its language model's.
            writing = [model for model in models if model.backbone and model.is_guided == guided]
            job.stages(
                [
                    DraftRequest(
                        dataset=dataset, model=model, split=self.split, limit=self.limit, findings=self.findings
                    ).plan()
                    for model in writing
                ]
            )

        evaluation = open_evaluation(dataset, models, self.split, self.limit)
        for labeler in readers:
            if unread := label_texts(job, evaluation, labeler):
                remedy = "Evaluate again to retry them." if labeler.name == "llm" else "Other languages need `llm`."
                job.note(f"The labeler {labeler.name} could not read {unread:,} texts. {remedy}")
            evaluation.labelers[labeler.name] = labeler.version
            evaluation.findings_read[labeler.name] = list(labeler.findings)
        score_texts(job, evaluation, Overlap())
        if not (self.learned_scorers or evaluation.finished):
            evaluation.missing_scorers |= dict.fromkeys(LEARNED_SCORERS, NOT_RUN)
        if names := [*LEARNED_SCORERS * self.learned_scorers, *(f"{RADEVAL}{name.lower()}" for name in self.scorers)]:
            scored = job.stage(score_with_models.plan("Learned scorers", evaluation_id=evaluation.pk, names=names))
            unchanged = {name: why for name, why in evaluation.missing_scorers.items() if name not in names}
            evaluation.missing_scorers = unchanged | scored["missing"]
            evaluation.named_scorers |= scored["named"]

        for note in self.notes:
            job.note(note)
        evaluation.choices, evaluation.notes = dict(self.choices), list(job.row.notes)
        return _conclude(job, evaluation)


@job_kind("score_with_models", Queue.GPU)
def score_with_models(job: RunningJob, evaluation_id: int, names: Sequence[str] = LEARNED_SCORERS) -> Result:
    """Returns the remedy for each scorer that is unavailable, and the metrics of each that is RadEval's."""
    from evaluation.reports.learned_scorers import load_scorers

    evaluation, named = Evaluation.objects.get(pk=evaluation_id), {}
    missing: dict[str, str] = {}
    job.progress("Loading the scorers")
    for scorer in load_scorers(names, missing):
        score_texts(job, evaluation, scorer)
        if scorer.name.startswith(RADEVAL):
            results = evaluation.judgements.filter(judge=scorer.name).values_list("result", flat=True)
            named[scorer.name] = list(dict.fromkeys(key for result in results.iterator() for key in result))
    return {"missing": missing, "named": named}


def _conclude(job: RunningJob, evaluation: Evaluation) -> Result:
    from evaluation.reports.caveats import caveats, coverage
    from evaluation.reports.evidence import Evidence
    from evaluation.reports.results import Results

    job.progress("Resampling")
    choices = ChoicesForm(evaluation, evaluation.choices).choices()
    results = Results(Evidence(evaluation, choices))
    evaluation.summary, evaluation.finished = results.summary(), timezone.now()
    evaluation.save()
    for note in caveats(results.evidence):
        job.note(note)
    return {
        "evaluation": evaluation.pk,
        "url": evaluation.get_absolute_url(),
        "summary": evaluation.summary,
        "studies": len(results.evidence),
        "coverage": coverage(results.evidence),
        "reference": choices.reference.name if choices.reference else "reports",
        "labeler": choices.labeler,
        "section": choices.section,
        "policy": vars(choices.policy),
        "unavailable": evaluation.missing_scorers,
        **results.as_json(),
    }


class DraftFileForm(LaunchForm):
    file = forms.FileField(help_text=DRAFT_FILES)

    def launch(self) -> str:
        """Leads on to the evaluation's form, whose preview counts the drafts."""
        with TemporaryDirectory() as folder:
            path = Path(folder) / Path(self.cleaned_data["file"].name).name
            with path.open("wb") as file:
                file.writelines(self.cleaned_data["file"].chunks())
            result = self.request(file=str(path)).submit(self.user)
        (baseline, *others), self.confirmation = result["models"], result["summary"]
        query = {"dataset": self.cleaned_data["dataset"].name, "baseline": baseline, "models": others or ""}
        return reverse("admin:launch", args=["evaluate"], query=query)


@launch_page(
    "import-drafts", "Evaluation", 20, "Import drafts", button="Import", form=DraftFileForm,
    main=("dataset", "file", "model"),
)  # fmt: skip
class DraftImportRequest(OnDataset):
    """Bring in the reports that a model wrote elsewhere, to evaluate it beside your own."""

    file: str = option(DRAFT_FILES, flag="FILE", on_page=False)
    model: str = option(default="", label="Model's name", empty="The column model, or the file's name")
    study_column: str = option("The column that names the study or its image.", default="")
    text_column: str = option("The column that holds the draft.", default="")
    replace: bool = option(default=False, label="Replace drafts that the model already has")

    def carry_out(self, user: User | None) -> Result:
        columns = {"study_column": self.study_column, "text_column": self.text_column}
        return import_drafts(Path(self.file), self.dataset, self.model, replace=self.replace, **columns)


class ListForm(LaunchForm):
    file = forms.FileField(help_text="One id a line, a table, or ReXrank's JSON.")

    def launch(self) -> str:
        with TemporaryDirectory() as folder:
            path = Path(folder) / Path(self.cleaned_data["file"].name).name
            path.write_bytes(self.cleaned_data["file"].read())
            self.confirmation = self.request(file=str(path)).submit(self.user)["summary"]
        return str(self.cleaned_data["dataset"].get_absolute_url())


@launch_page("set-split", "Data", 16, "Set a split from a list", button="Set", form=ListForm)
class SplitRequest(OnDataset):
    """Put the patients of the listed studies into one split. Those of a test list are never trained on again."""

    file: str = option("One id a line, a table, or ReXrank's JSON.", flag="FILE", on_page=False)
    split: str = option(default="test", choices=dict(SPLIT_CHOICES))

    @transaction.atomic
    def carry_out(self, user: User | None) -> Result:
        dataset, listed = self.dataset, studies_listed_in(Path(self.file), self.dataset)
        if not any(listed):
            raise UserError(f"{Path(self.file).name} names no study of {dataset}. Check the dataset, and the ids.")
        lots = batches(filter(None, listed), 500)
        ids = {pk for lot in lots for pk in Study.objects.filter(pk__in=lot).values_list("patient", flat=True)}
        moved, learners = 0, set[str]()
        for lot in batches(ids, 500):
            if self.split == Split.TEST:
                learners |= {str(each) for rows, _ in fitted_on(reserve(dataset, lot)) for each in rows}
            elif Patient.objects.filter(pk__in=lot, reserved=True).exists():
                raise UserError("A benchmark tests on some of these patients, so they stay in the test split.")
            moved += Study.objects.filter(patient__in=lot).exclude(split=self.split).update(split=self.split)
        record(user, Action.CHANGED, f"Moved {moved:,} studies to the {self.split} split", dataset=dataset)
        summary = f"Patients in the {self.split} split by this list: {len(ids):,}. Studies moved: {moved:,}."
        summary += f" Ids that name no one study: {listed.count(None):,}." * (None in listed)
        summary += f" Fitted on some of them already: {', '.join(sorted(learners))}." * bool(learners)
        return {"patients": len(ids), "moved": moved, "unknown": listed.count(None), "summary": summary}
