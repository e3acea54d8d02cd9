from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from django.db.models import QuerySet

from accounts.models import User
from annotation.campaigns.models import Campaign, Case
from annotation.campaigns.requests import CampaignRequest, adjudicators_option, readers_per_case_option
from annotation.overread.models import OverreadList
from annotation.reader_study.design import DrawnCases, ReaderStudyDesign, set_up
from annotation.reader_study.models import Purpose
from annotation.reader_study.sampling import EligibleStudy, StratumSize
from errors import UserError
from evaluation.calibration.requests import CalibrationRequest, checked_findings
from inference.best_scores import whose
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector, detectors_for
from inference.drafts import draft_studies, some_of
from inference.models import ReportModel, active_model
from inference.requests import DETECTORS, MODELS
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.access import datasets_for
from studies.findings import TARGET_FINDINGS
from studies.findings.store import statable_choices
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.requests import current_labels, label_if_needed
from studies.models import Dataset, LabelSet, Source, Study
from studies.requests import REPORT_LABELS, SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import JobRequest, Rows, option

STRATUM = "top of the overread list"


@launch_page("overread", "Evaluation", 35, "Overread an archive", main=("dataset", "model", "detector", "findings"))
class OverreadRequest(OnDataset, JobRequest):
    """Rank a dataset's reports by the chance that they omit a finding. A model is calibrated first if need be."""

    kind, queue = "overread", Queue.GPU

    model: ReportModel | None = option(default=None, rows=MODELS, empty="The best score at hand")
    detector: Detector | None = option(default=None, rows=DETECTORS, empty="The best score at hand")
    findings: Sequence[str] = option(default=TARGET_FINDINGS, choices=statable_choices)
    reports: LabelSet | None = option(
        default=None, label="Labels of the reports", rows=REPORT_LABELS, empty="The default"
    )
    split: str = option(default="all", choices=SPLITS)
    limit: int | None = option("At most this many studies.", default=None, least=1)

    def validate(self, user: User | None) -> Self:
        """By default each finding goes by the better of the dataset's detector and its active or newest model."""
        dataset, model, detector, reports = self.dataset, self.model, self.detector, self.reports
        if not (model or detector):
            model, detector = active_model(dataset) or dataset.models.first(), best_detector(dataset)
        if not (model or detector):
            detector = (
                (detectors_for(user) if user else Detector.objects.finished())
                .filter(calibrations__skilled=True)
                .first()
            )
        if not (model or detector):
            raise UserError(f"{dataset} has no model yet, and no detector. Name one, or train a detector.")
        if reports and (reports.dataset != dataset or reports.source != Source.REPORT):
            raise UserError(f"{reports} does not label the reports of {dataset}. Choose a label set that does.")
        if not (reports or report_label_set(dataset) or needs_labelling(dataset)):
            raise UserError(f"{dataset} has neither reports nor labels of reports to overread. Import them first.")
        findings = checked_findings(self.findings)
        if model and (lacking := _uncalibrated(model, detector, findings)):
            CalibrationRequest.first(model, dataset, lacking).checked()  # Refuses before any job exists.
        return replace(self, model=model, detector=detector, findings=findings)

    def title(self) -> str:
        return f"Overread {self.dataset} with {' and '.join(str(each) for each in (self.detector, self.model) if each)}"

    def run(self, job: RunningJob) -> Result:
        from annotation.overread.ranking import make_list, usable_scores

        dataset, model, detector = self.dataset, self.model, self.detector
        if not self.reports:
            label_if_needed(job, dataset)
        if model and (lacking := _uncalibrated(model, detector, self.findings)):
            job.stage(CalibrationRequest.first(model, dataset, lacking).plan())
        reports = self.reports or report_label_set(dataset)
        assert reports
        reports = current_labels(job, reports.pk)
        scores = usable_scores(job, detector, model, reports, self.findings)
        studies = some_of(
            dataset.studies.all()
            .in_split(self.split)
            .with_frontal()
            .filter(labels__label_set=reports, labels__outdated=False),
            self.limit,
        )
        if not studies.exists():
            raise UserError(
                f"No study of {dataset} in the split “{self.split}” has a frontal image and labels in {reports}."
            )
        for scorer in dict.fromkeys(score.scorer for score in scores):
            if isinstance(scorer, Detector):
                detect_studies(job, scorer, studies)
            elif scorer.has_weights:
                draft_studies(
                    job, scorer, studies, [each.finding for each in scores if each.scorer == scorer], drafts=False
                )
        made = make_list(job, reports, studies, scores)
        return {
            "list": made.pk,
            "reports": made.size,
            "scorers": {score.finding: score.whose for score in scores},
            "summary": f"Ranked {made.size:,} reports by {' and '.join(map(whose, made.scorers))}.",
            "url": made.get_absolute_url(),
        }


def _uncalibrated(model: ReportModel, detector: Detector | None, findings: Sequence[str]) -> list[str]:
    """Beside a detector, a model competes as it stands."""
    calibrated = set(model.calibrations.values_list("finding", flat=True))
    return [] if detector or model.detector else [finding for finding in findings if finding not in calibrated]


def chosen_list(dataset: Dataset, number: str = "") -> OverreadList:
    """By default the latest."""
    lists = dataset.overread_lists.exclude(finished=None)
    if found := (lists.filter(pk=number if number.isdecimal() else 0) if number else lists).first():
        return found
    known = ", ".join(f"{each.pk} ({each})" for each in lists.select_related("model", "detector")[:20])
    remedy = f"Choose from {known}." if known else "Make one with `overread`."
    raise UserError(f"{dataset} has no {'such ' * bool(known)}overread list. {remedy}")


def cases_sent(dataset: Dataset) -> QuerySet[Case]:
    return Case.objects.filter(campaign__dataset=dataset, campaign__readerstudy__purpose=Purpose.OVERREAD)


OVERREAD_LISTS = Rows(
    lambda user: (
        OverreadList.objects.filter(dataset__in=datasets_for(user))
        .exclude(finished=None)
        .select_related("model", "detector")
    ),
    chosen_list,
    "pk",
)


@launch_page(
    "overread-study", "Radiologists", 15, "Have the top of an overread list read", button="Open the study",
    main=("overread_list", "size", "name", "readers", "instructions"),
)  # fmt: skip
class OverreadStudyRequest(CampaignRequest):
    """A blinded reader study of the likeliest omissions. Being a chosen sample, it never feeds a hidden rate."""

    overread_list: OverreadList = option(flag=None, rows=OVERREAD_LISTS)
    size: int = option("One a patient, and none sent before.", default=50, label="Cases", least=1, most=10_000)
    name: str = option("Readers see it, so let it not hint at omissions.", default="", empty="A numbered one")
    readers_per_case: int | None = readers_per_case_option(2)
    adjudicators: Sequence[User] = adjudicators_option()

    def describe_sample(self) -> dict[str, Any]:
        studies = Study.objects.only("key").in_bulk(ids := [each.study for each in self._top()])
        return {"cases": len(ids), "studies": [studies[pk].key for pk in ids]}

    def open(self) -> Campaign:
        """Readers rate all target findings, in an order of their own, and are told nothing of why a case was chosen."""
        design = ReaderStudyDesign(
            dataset=self.overread_list.dataset,
            name=self.name,
            readers=self.readers,
            adjudicators=self.adjudicators,
            findings=list(dict.fromkeys([*TARGET_FINDINGS, *self.overread_list.findings])),
            purpose=Purpose.OVERREAD,
            **self.shared_fields(),
        )
        strata = {STRATUM: StratumSize(len(top := self._top()), top)}
        return set_up(design, sample=DrawnCases(strata, [], set(), self.overread_list.report_labels, {}))

    def _top(self) -> list[EligibleStudy]:
        """One study a patient, and none that was sent before or has changed since it was ranked."""
        unsent = (
            self.overread_list.ranked()
            .filter(outdated=False)
            .exclude(study__in=cases_sent(self.overread_list.dataset).values("study"))
        )
        by_patient: dict[int, EligibleStudy] = {}
        for study, patient in unsent.values_list("study", "study__patient").iterator():
            if len(by_patient) == self.size:
                break
            by_patient.setdefault(patient, EligibleStudy(study, patient, STRATUM))
        if not by_patient:
            raise UserError("Every report on this list has been sent to radiologists already.")
        return list(by_patient.values())
