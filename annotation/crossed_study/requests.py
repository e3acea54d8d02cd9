"""Setting up a study of whether a model helps its readers."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

from accounts.models import User
from annotation.campaigns.membership import check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case, Kind
from annotation.campaigns.requests import CampaignRequest, drafted_sample
from annotation.crossed_study.models import WITH, WITHOUT, Aid, CrossedStudy
from annotation.qualification.practice import half_positive
from errors import UserError
from evaluation.calibration.heat_maps import heat_maps_of
from inference.best_scores import BestScores
from inference.models import ReportModel
from inference.requests import MODELS
from inference.responses import Response
from studies.findings import TARGET_FINDINGS, Label, stated_findings
from studies.findings.store import site_vocabulary, statable_choices
from studies.labelers.rules import read_report
from studies.models import LabelSet, Source
from studies.requests import LABEL_SETS, SPLITS, OnDataset
from usecases.forms import launch_page
from usecases.requests import option

READERS_SHOWN, CASES_SHOWN = (3, 5, 8, 12), (50, 100, 200, 400)


@launch_page(
    "crossed-study", "Radiologists", 27, "Test whether a model helps", button="Open the study",
    main=("dataset", "name", "model", "reference", "findings", "size", "washout_days", "readers", "auc", "gain"),
    preview="crossed_study/preview.html",
)  # fmt: skip
class CrossedStudyRequest(OnDataset, CampaignRequest):
    """Each reader reads each case twice: with the model's draft and heat maps, and without."""

    model: ReportModel = option("Its drafts must have been written.", rows=MODELS)
    reference: LabelSet = option(
        "What is true of the images.", rows=LABEL_SETS.where(source=Source.IMAGE, draft_in_view=False)
    )
    findings: Sequence[str] = option(default=TARGET_FINDINGS, choices=statable_choices)
    size: int = option("Half of them have one of the findings.", default=100, label="Cases", least=4, most=2000)
    washout_days: int = option(default=14, least=1, most=365, label="Days between the two readings of a case")
    split: str = option(default="test", choices=SPLITS)
    auc: float = option(default=0.85, least=0.55, most=0.99, label="For sizing: the readers' AUC without the model")
    gain: float = option(default=0.05, least=0.001, most=0.4, label="For sizing: the gain in AUC that would matter")
    readers_per_case: int | None = None
    simulated: bool = False

    def validate(self, user: User | None) -> Self:
        reference, findings = self.reference, site_vocabulary().checked(self.findings)
        if reference.source != Source.IMAGE or reference.draft_in_view:
            raise UserError(f"{reference} is no independent reading of the images. Choose a label set that is.")
        if lacking := [finding for finding in findings if finding not in reference.findings]:
            raise UserError(f"{reference} has no opinion on {site_vocabulary().listed(lacking)}. Leave that out.")
        return replace(self, findings=findings)

    def draw(self) -> list[Case]:
        rows = self.reference.rows.filter(outdated=False)
        labels = dict(rows.values_list("study", "labels"))
        studies = self.dataset.studies.in_split(self.split).filter(pk__in=rows.values("study"))
        cases = [
            Case(study=study, known={each: labels[study.pk].get(each) == Label.PRESENT for each in self.findings})
            for study in drafted_sample(self.dataset, [self.model], studies, self.seed)
            if all(labels[study.pk].get(each) != Label.UNCERTAIN for each in self.findings)
        ]
        if not cases:
            raise UserError(f"{self.reference} is unsure of every study that {self.model} has drafted. Choose another.")
        return half_positive(cases, self.size, self.seed)

    def describe_sample(self) -> dict[str, Any]:
        from evaluation.readers.mrmc import power

        cases, findings = self.draw(), {}
        for finding in self.findings:
            positives = sum(case.known[finding] for case in cases)
            chance = power(len(self.readers), positives, len(cases) - positives, self.auc, self.gain)
            findings[finding] = {"positives": positives, "power": chance}
        return {"cases": len(cases), "findings": findings}

    def preview(self, user: User) -> dict[str, Any]:
        from evaluation.readers.mrmc import power

        sample = self.describe_sample()
        share = min(each["positives"] for each in sample["findings"].values()) / sample["cases"]
        sizes = {
            readers: [
                power(readers, round(share * size), round((1 - share) * size), self.auc, self.gain)
                for size in CASES_SHOWN
            ]
            for readers in READERS_SHOWN
        }
        return sample | {"sizes": sizes, "sizes_shown": CASES_SHOWN}

    def open(self) -> Campaign:
        study = CrossedStudy(
            kind=Kind.CROSSED_STUDY,
            name=self.name.strip() or unused_name("crossed"),
            dataset=self.dataset,
            findings=list(self.findings),
            model_name=self.model.name,
            reference_name=self.reference.marked_name,
            washout_days=self.washout_days,
            simulated=self.simulated,
            **self.shared_fields(),
        )
        check_settings(study)
        unaided, aids, vocabulary = self.draw(), [], site_vocabulary()
        best = BestScores.at_hand(self.dataset, self.model)
        # Every second case of each kind falls in either half.
        for number, case in enumerate(sorted(unaided, key=lambda case: list(case.known.values()))):
            case.stratum, case.wave = WITHOUT, number % 2
            draft = self.model.drafts.current().filter(study=case.study).latest("pk")
            text = Response(draft.findings, draft.impression).report
            aids.append(
                Aid(
                    case=Case(study=case.study, known=case.known, stratum=WITH, wave=case.wave),
                    draft=text,
                    stated=stated_findings(read_report(text, vocabulary=vocabulary).labels),
                    heat_maps=list(map(asdict, heat_maps_of(case.study, best))),
                )
            )
        open_campaign(study, [*unaided, *(aid.case for aid in aids)], self.readers)
        Aid.objects.bulk_create(aids, batch_size=500)
        return study
