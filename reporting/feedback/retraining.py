"""The run that includes a dataset's signed reports."""

from dataclasses import dataclass, replace

from django.db import transaction

from errors import UserError
from inference.models import ReportModel, active_model
from reporting.feedback.publishing import new_label_set, signed_label_set
from storage.batching import batches
from studies.labels.defaults import report_label_set
from studies.labels.models import LabelSetKind
from studies.labels.store import put_rows, update_marks
from studies.models import Dataset, LabelSet, Source, StudyLabels
from training.requests import default_start
from training.runs.models import Run
from training.runs.requests import TrainingRequest


@dataclass(frozen=True)
class Retraining:
    """A model's own run once more where that was on this dataset. Any other model goes on learning by SFT."""

    dataset: Dataset
    model: ReportModel | None
    run: Run | None

    @classmethod
    def of(cls, dataset: Dataset, model: ReportModel | None = None) -> "Retraining":
        """By default, of the active model."""
        if model and not model.has_weights:
            raise UserError(f"{model.why_no_weights}. Choose a model that can be trained.")
        model = model or active_model(dataset)
        model = model.language_model if model and model.has_weights else None
        return cls(dataset, model, Run.objects.filter(model=model, dataset=dataset).first() if model else None)

    def __str__(self) -> str:
        if self.run:
            return f"{self.run.get_method_display()} from {self.run.start}, with the settings that made {self.model}"
        return f"SFT from {self.model or 'the latest SFT model, or else the backbone'}"

    def report_labels(self) -> LabelSet | None:
        """Those of the studies that nobody signed."""
        if self.run and not self.run.label_set.draft_in_view:
            return self.run.label_set
        return report_label_set(self.dataset)

    def request(self, label_set: LabelSet, steps: int | None) -> TrainingRequest:
        overrides = {} if steps is None else {"steps": steps}
        if self.run is None:
            start = self.model or default_start(self.dataset)
            return TrainingRequest(
                dataset=self.dataset, method="sft", start=start, settings=overrides, label_set=label_set
            )
        former = TrainingRequest.of(self.run)
        return replace(
            former,
            label_set=label_set,
            settings=self.run.settings | overrides,
            learning_rates=[self.run.settings["learning_rate"]],
            subtypes=former.subtypes or (former.pair_set.subtypes if former.pair_set else []),
            pair_set=None,
            name="",
            sweep=False,
            elsewhere=False,
        )


def label_set_with_signed(dataset: Dataset, reports: LabelSet | None) -> LabelSet:
    """The reports' labels, with those of a signed report in their place wherever there is one."""
    with transaction.atomic():
        Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
        merged = dataset.label_sets.filter(kind=LabelSetKind.WITH_SIGNED).first()
        merged = merged or new_label_set(dataset, "reports+signed", Source.REPORT, LabelSetKind.WITH_SIGNED)
    signed = signed_label_set(dataset)
    sources = [signed.rows.all()] if signed else []
    if reports:
        sources.insert(0, reports.rows.filter(study__report__isnull=False, study__signed_text=None))
    for rows in sources:
        for ids in batches(list(rows.values_list("pk", flat=True)), 2000):
            copied = rows.filter(pk__in=ids).values("study_id", "labels", "subtypes", "source_digest", "outdated")
            put_rows(merged, (StudyLabels(**row) for row in copied))
    merged.findings = reports.findings if reports else merged.findings
    merged.simulated = any(each.simulated for each in (signed, reports) if each)
    merged.save()
    update_marks([merged])
    return merged
