"""Setting up a reader study. The defaults are those of the PU-DPO paper's Appendix C."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from django.db import transaction
from django.db.models.fields.json import KeyTextTransform

from accounts.models import User
from annotation.campaigns.membership import add_readers, check_settings, open_campaign, unused_name
from annotation.campaigns.models import Campaign, Case, Kind
from annotation.campaigns.requests import CampaignRequest, adjudicators_option, readers_per_case_option
from annotation.qualification.practice import practice_cases
from annotation.reader_study.choosing import to_measure, to_teach
from annotation.reader_study.measuring import WavePlan
from annotation.reader_study.models import SAMPLED_PURPOSES, SPLITS_SAMPLED, Judged, Purpose, ReaderStudy, StudyQuestion
from annotation.reader_study.sampling import EligibleStudy, StratumSize, draw
from errors import UserError
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector
from inference.requests import DETECTORS
from storage.batching import batches
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.datasets.summary import attributes_of
from studies.findings import TARGET_FINDINGS, Vocabulary, targets_first
from studies.findings.store import site_vocabulary, statable_choices
from studies.labels.defaults import report_label_set
from studies.models import LabelSet, Source, Study, StudyLabels
from studies.requests import LABEL_SETS, REPORT_LABELS, OnDataset
from usecases.requests import option

TO_TEACH, TO_MEASURE = 50, 300


class ReaderStudyDesign(OnDataset, CampaignRequest):
    purpose: str = option(
        "It decides the splits.", default=Purpose.BOTH.value, label="What it is for", choices=SAMPLED_PURPOSES
    )
    findings: Sequence[str] = option(default=TARGET_FINDINGS, choices=statable_choices)
    per_stratum: int = option(default=100, label="Patients per stratum, at most")
    size: int | None = option(
        f"Shared among the strata. To teach {TO_TEACH}, to measure {TO_MEASURE}.",
        default=None,
        label="Cases in all, at most",
    )
    judged: str = option(default=Judged.IMAGE.value, label="Readers judge", choices=dict(Judged.choices))
    strata: Sequence[str] = option(
        "Attributes of a study, and findings, which stand for their status in the report.",
        default=("age", "sex", "pleural_effusion"),
        on_page=False,
        for_flag={"nargs": "*"},
    )
    report_labels: LabelSet | None = option(default=None, rows=REPORT_LABELS, empty="The dataset's default")
    written_share: float = option(default=0.1, label="Share of the cases that also get a written report")
    readers_per_case: int | None = readers_per_case_option(2)
    adjudicators: Sequence[User] = adjudicators_option()
    fewest_readings: int = option(default=6, label="Readings that a reader needs to count")
    detector: Detector | None = option(
        "It chooses the cases of a study to teach or to measure.", default=None, rows=DETECTORS, empty="The dataset's"
    )
    wave: int = option(default=30, least=12, label="To measure: cases in each wave")
    width: float = option(default=0.1, least=0.01, most=1, label="To measure: the interval's width that is enough")
    questions: Sequence[str] = option(
        "One on each line: “choice: Image quality | good | poor”, “number: Largest nodule in mm” or “text: Remarks”. "
        "With “choice!:” it must be answered.",
        default=(),
        label="Questions of your own",
        separator="\n",
    )
    known_answers: LabelSet | None = option(
        "Readers first practise on some of its studies, and see its answers.",
        default=None,
        rows=LABEL_SETS.where(source=Source.IMAGE, draft_in_view=False),
        empty="No practice",
    )
    practice: int = option(default=6, least=1, most=100, label="Practice cases")
    pass_mark: float = option(default=0.8, least=0, most=1, label="Share of the practice answers that must be right")


@dataclass(frozen=True)
class DrawnCases:
    strata: dict[str, StratumSize]
    studies: list[Study]
    written: set[int]
    report_labels: LabelSet | None
    labels: dict[int, dict[str, str]]
    """What the report of each of them says."""
    waves: WavePlan | None = None
    merged: Sequence[str] = ()
    """What it is not stratified by after all, for want of cases."""


def draw_sample(design: ReaderStudyDesign) -> DrawnCases:
    _check(design)
    report_labels = design.report_labels or report_label_set(design.dataset)
    waves, merged = None, list[str]()
    if design.purpose in (Purpose.TEACH, Purpose.MEASURE):
        strata, waves = _chosen(design, report_labels)
    else:
        strata, merged = _stratified(design, report_labels)
    drawn = [candidate.study for stratum in strata.values() for candidate in stratum.drawn]
    share = design.written_share if design.judged == Judged.IMAGE else 0
    written = set(random.Random(design.seed).sample(drawn, round(share * len(drawn))))
    studies = Study.objects.only("split", *STUDY_ATTRIBUTES).in_bulk(drawn)
    labels: dict[int, dict[str, str]] = {}
    for batch in batches(drawn if report_labels else [], 500):
        labels |= dict(
            StudyLabels.objects.filter(label_set=report_labels, study__in=batch).values_list("study", "labels")
        )
    return DrawnCases(strata, [studies[pk] for pk in drawn], written, report_labels, labels, waves, merged)


def _stratified(design: ReaderStudyDesign, report_labels: LabelSet | None) -> tuple[dict[str, StratumSize], list[str]]:
    """With fewer cases than strata, the first attributes give way."""
    by_report = any(name in site_vocabulary() for name in design.strata)
    if by_report and report_labels is None:
        raise UserError(
            f"{design.dataset} has no report labels to stratify by. Label it, or leave findings out of the strata."
        )
    _check_strata(design, report_labels)
    for merged in range(len(design.strata) + 1):
        candidates = list(_candidates(replace(design, strata=design.strata[merged:]), report_labels))
        if len({each.stratum for each in candidates}) <= (design.size or math.inf):
            break
    if not candidates:
        needed = "a frontal image" if design.judged == Judged.IMAGE else "a report"
        splits = " or ".join(SPLITS_SAMPLED[Purpose(design.purpose)])
        labelled = f" and labels in {report_labels}" if by_report else ""
        raise UserError(
            f"No {splits} study of {design.dataset} has {needed}{labelled}. Import some, or change what it is for."
        )
    return draw(candidates, design.per_stratum, design.size, design.seed), list(design.strata[:merged])


def _chosen(design: ReaderStudyDesign, reports: LabelSet | None) -> tuple[dict[str, StratumSize], WavePlan | None]:
    if design.judged != Judged.IMAGE:
        raise UserError("A detector chooses images. Let readers judge the image, or change what the study is for.")
    if not (reports and (detector := design.detector or best_detector(design.dataset))):
        raise UserError(f"{design.dataset} needs labels of its reports and a detector, to choose cases. Train one.")
    if design.purpose == Purpose.TEACH:
        return to_teach(detector, reports, design.findings, design.size or TO_TEACH, design.seed), None
    studies = design.dataset.studies.filter(split__in=SPLITS_SAMPLED[Purpose.MEASURE])
    plan = WavePlan(design.wave, design.size or TO_MEASURE, design.width, [])
    return to_measure(detector, reports, design.findings[0], studies, plan, design.seed)


def set_up(design: ReaderStudyDesign, *, simulated: bool = False, sample: DrawnCases | None = None) -> ReaderStudy:
    """On the given sample, or else on one that is drawn."""
    sample = sample or draw_sample(design)
    name = design.name.strip() or unused_name("reader-study")
    shared = {"dataset": design.dataset, "seed": design.seed, "simulated": simulated}
    reader_study = ReaderStudy(
        kind=Kind.READER_STUDY,
        name=name,
        instructions=design.instructions,
        readers_per_case=design.readers_per_case or None,
        findings=list(dict.fromkeys(design.findings)),
        judged=design.judged,
        purpose=design.purpose,
        report_labels=sample.report_labels,
        populations={name: stratum.population for name, stratum in sample.strata.items()},
        fewest_readings=design.fewest_readings,
        asks_side=design.judged == Judged.IMAGE,
        pass_mark=design.pass_mark,
        waves=asdict(sample.waves) if sample.waves else None,
        **shared,
    )
    check_settings(reader_study)
    if design.dataset.label_sets.filter(name__startswith=f"{name}/").exists():
        raise UserError(f"{design.dataset} already has label sets named {name}/…. Choose another name.")
    cases = [
        Case(
            study_id=candidate.study,
            stratum=candidate.stratum,
            needs_report=candidate.study in sample.written,
            wave=int(bool(sample.waves)),
        )
        for stratum in sample.strata.values()
        for candidate in stratum.drawn
    ]
    with transaction.atomic():
        open_campaign(reader_study, cases, [])
        for question in map(StudyQuestion.parse, design.questions):
            question.reader_study = reader_study
            question.save()
        if design.known_answers:
            practice = Campaign(kind=Kind.QUALIFICATION, name=f"{name}/practice", qualifies_for=reader_study, **shared)
            open_campaign(practice, practice_cases(reader_study, design.known_answers, design.practice), [])
        adjudication = Campaign(
            kind=Kind.ADJUDICATION,
            name=f"{name}/adjudication",
            parent=reader_study,
            instructions=design.instructions,
            readers_per_case=1,
            **shared,
        )
        open_campaign(adjudication, [], design.adjudicators)
        add_readers(reader_study, design.readers)
    return reader_study


def _check(design: ReaderStudyDesign) -> None:
    statable = targets_first(site_vocabulary().statable)
    if unknown := [finding for finding in design.findings if finding not in statable]:
        raise UserError(f"Readers cannot rate {unknown[0]!r}. Choose from {', '.join(statable)}.")
    if design.per_stratum < 1 or (design.size is not None and design.size < 1):
        raise UserError("The sample needs at least one case. Ask for more.")
    if not 0 <= design.written_share <= 1:
        raise UserError("The share that gets a written report must lie between 0 and 1.")
    if not 1 <= design.fewest_readings <= 1000:
        raise UserError("The fewest readings with which a reader counts must lie between 1 and 1000.")
    if len(list(map(StudyQuestion.parse, design.questions))) > 30:
        raise UserError("A study can have 30 questions of its own. Leave some out.")
    if (known := design.known_answers) and (known.source != Source.IMAGE or design.judged != Judged.IMAGE):
        raise UserError("Practice cases need labels of images, in a study that judges images.")
    if (labels := design.report_labels) and (labels.dataset != design.dataset or labels.source != Source.REPORT):
        raise UserError(f"{labels} does not label the reports of {design.dataset}. Choose a label set that does.")


def _check_strata(design: ReaderStudyDesign, report_labels: LabelSet | None) -> None:
    known = [*attributes_of(design.dataset), *(report_labels.findings if report_labels else [])]
    if unknown := [name for name in design.strata if name not in known]:
        raise UserError(f"Nothing is known of {unknown[0]!r} to stratify by. Choose from {', '.join(known)}.")


def _candidates(design: ReaderStudyDesign, report_labels: LabelSet | None) -> Iterator[EligibleStudy]:
    """Only the columns that decide a stratum are read, and each combination of them is named once."""
    studies = design.dataset.studies.filter(split__in=SPLITS_SAMPLED[Purpose(design.purpose)]).order_by("key")
    studies = studies.with_frontal() if design.judged == Judged.IMAGE else studies.with_report()
    vocabulary = site_vocabulary()
    if findings := [name for name in design.strata if name in vocabulary]:
        studies = studies.filter(labels__label_set=report_labels)
    columns = list(
        {name if name in STUDY_ATTRIBUTES else "attributes" for name in design.strata if name not in findings}
    )
    names: dict[str, str] = {}
    rows = studies.values_list(
        "pk", "patient", *columns, *(KeyTextTransform(one, "labels__labels") for one in findings)
    )
    for pk, patient, *values in rows.iterator(5000):
        if (combination := repr(values)) not in names:
            labels = {finding: label for finding, label in zip(findings, values[len(columns) :], strict=True) if label}
            study = Study(**dict(zip(columns, values, strict=False)))
            names[combination] = _stratum_of(study, labels, design.strata, vocabulary)
        yield EligibleStudy(pk, patient, names[combination])


def _stratum_of(study: Study, labels: dict[str, str], strata: Sequence[str], vocabulary: Vocabulary) -> str:
    parts = (
        f"{vocabulary.noun(name)} {labels.get(name, 'unmentioned')}"
        if name in vocabulary
        else f"{name} {study.attribute(name)}"
        # In a fixed order, since a stratum's name seeds its draw.
        for name in sorted(set(strata), key=lambda name: (name in vocabulary, name))
    )
    return ", ".join(parts)[:255] or "all"
