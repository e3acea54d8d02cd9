"""Which subtypes training aims at, and what each study's report says about them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from django.db.models import Count, Q

from errors import UserError
from studies.datasets.models import StudyQuerySet
from studies.findings import PAPER_SUBTYPES, STATING, Label, Subtype
from studies.findings.store import site_vocabulary
from studies.models import Dataset, LabelSet, SignedText, Study, StudyLabels
from studies.splits import Split
from training.pairs.documented import Documented

FEWEST_LABELED = 20


@dataclass(frozen=True, slots=True)
class TrainingStudy:
    """A study that training may learn from."""

    study_id: int
    patient_id: int
    documented: Documented
    lot: bytes
    """Its place in the shuffle."""
    signed: bool = False
    """Its labels and its text are those of its signed report."""


def learnable_studies(dataset: Dataset, split: str = Split.TRAIN) -> StudyQuerySet:
    """Those with a frontal image, less a benchmark's patients and the studies of a reference kept for evaluation."""
    kept = dataset.label_sets.filter(source="image", for_hidden_rates=False, draft_in_view=False, chosen_sample=False)
    reserved = StudyLabels.objects.filter(label_set__in=kept)
    studies = dataset.studies.all().with_frontal().in_split(split)
    return studies.exclude(split=Split.TEST).exclude(patient__reserved=True).exclude(pk__in=reserved.values("study"))


def with_text(studies: StudyQuerySet, label_set: LabelSet | None) -> StudyQuerySet:
    """Those that have a report to learn from. Signed ones count only under a label set that includes them."""
    if label_set and label_set.draft_in_view:
        return studies.filter(Q(report__isnull=False) | Q(signed_text__isnull=False))
    return studies.with_report()


def studies_of(chosen: Sequence[TrainingStudy]) -> dict[int, Study]:
    """With their images, and as `report` the text that their labels were read from."""
    studies = Study.objects.select_related("frontal_image", "report").in_bulk({each.study_id for each in chosen})
    for signed in SignedText.objects.filter(study__in={each.study_id for each in chosen if each.signed}):
        studies[signed.study_id].report = signed.as_report()
    return studies


def candidates(
    label_set: LabelSet, studies: StudyQuerySet, seed: int = 0, uncertain_is_stated: bool = True
) -> list[TrainingStudy]:
    """Those of the studies that have current labels, shuffled: any first part of the list is a random sample.

    Signed reports come first, though, so that a run on a limited number of studies includes them.
    """
    signed = set(
        studies.filter(signed_text__isnull=False).values_list("pk", flat=True) if label_set.draft_in_view else ()
    )
    rows = label_set.rows.filter(study__in=studies, outdated=False).values_list(
        "study__key", "study", "study__patient", "labels", "subtypes"
    )

    @cache  # Most reports share their labels with many others, so a study adds little more than its ids to the list.
    def documented(labels: tuple[tuple[str, str], ...], slugs: tuple[str, ...]) -> Documented:
        return Documented.from_labels(dict(labels), slugs, label_set.findings, _stating(uncertain_is_stated))

    found = (
        TrainingStudy(study, patient, documented(tuple(labels.items()), tuple(slugs)), _lot(seed, key), study in signed)
        for key, study, patient, labels, slugs in rows.iterator()
    )
    return sorted(found, key=lambda study: (not study.signed, study.lot))


def labeled_counts(
    dataset: Dataset, label_set: LabelSet, subtypes: Iterable[Subtype], uncertain_is_stated: bool = True
) -> dict[Subtype, int]:
    """How many training studies' reports state each subtype."""
    rows = label_set.rows.filter(study__in=learnable_studies(dataset), outdated=False)
    alike = [
        (Documented.from_labels(labels, slugs, label_set.findings, _stating(uncertain_is_stated)), count)
        for labels, slugs, count in rows.values_list("labels", "subtypes").annotate(Count("pk"))
    ]
    return {subtype: sum(count for documented, count in alike if documented.states(subtype)) for subtype in subtypes}


def choose_subtypes(
    dataset: Dataset,
    label_set: LabelSet,
    wanted: Sequence[Subtype | str] | None = None,
    uncertain_is_stated: bool = True,
) -> tuple[list[Subtype], list[str]]:
    """The wanted subtypes as they are, or else the paper's seven as far as the data bear them, with notes on that."""
    check_report_labels(dataset, label_set)
    asked, vocabulary = as_subtypes(wanted or PAPER_SUBTYPES), site_vocabulary()
    if wanted:
        require_opinion(label_set, [subtype.finding for subtype in asked])
    bare = [Subtype(subtype.finding) for subtype in asked]
    counts = labeled_counts(dataset, label_set, {*asked, *bare}, uncertain_is_stated)
    if wanted:
        if missing := [subtype for subtype in asked if not counts[subtype]]:
            raise UserError(_nothing_labeled(dataset, missing))
        return asked, [_few_note(subtype, counts[subtype]) for subtype in asked if counts[subtype] < FEWEST_LABELED]

    chosen, notes = [], []
    for finding in dict.fromkeys(bare):
        own = [subtype for subtype in asked if finding.covers(subtype)]
        rare = [subtype for subtype in own if counts[subtype] < FEWEST_LABELED]
        chosen += [subtype for subtype in own if subtype not in rare]
        if not counts[finding]:
            notes.append(f"{vocabulary.name(finding)} is left out: no training report states it.")
        elif rare:
            chosen.append(finding)
            listed = ", ".join(f"{vocabulary.noun(subtype)} ({counts[subtype]})" for subtype in rare)
            notes.append(
                f"{vocabulary.name(finding)} of any kind ({counts[finding]} labeled training studies) stands in for "
                f"subtypes with fewer than {FEWEST_LABELED}: {listed}."
            )
    if not chosen:
        raise UserError(_nothing_labeled(dataset, list(dict.fromkeys(bare))))
    return chosen, notes


def as_subtypes(subtypes: Iterable[Subtype | str]) -> list[Subtype]:
    parsed = list(dict.fromkeys(site_vocabulary().subtype(str(subtype)) for subtype in subtypes))
    if any(subtype.finding == "no_finding" for subtype in parsed):
        raise UserError("`no_finding` is nothing that a report can omit. Choose a finding.")
    return parsed


def check_report_labels(dataset: Dataset, label_set: LabelSet) -> None:
    if label_set.dataset_id != dataset.pk or label_set.source != "report":
        raise UserError(f"{label_set} does not hold labels of {dataset}'s reports. Choose a set such as `rules`.")


def require_opinion(label_set: LabelSet, findings: Iterable[str]) -> None:
    """Else every report would pass for silent on the finding."""
    if unknown := [finding for finding in findings if finding not in label_set.findings]:
        noun = site_vocabulary().noun(unknown[0])
        raise UserError(f"{label_set} has no opinion on {noun}. Label the reports again, or choose another label set.")


def _stating(uncertain_is_stated: bool) -> tuple[Label, ...]:
    return STATING if uncertain_is_stated else (Label.PRESENT,)


def _lot(seed: int, study_key: str) -> bytes:
    return hashlib.blake2b(f"{seed}/{study_key}".encode(), digest_size=8).digest()


def _few_note(subtype: Subtype, count: int) -> str:
    name = site_vocabulary().name(subtype)
    return f"{name} has few labeled training studies ({count}), so a model may learn their images by heart."


def _nothing_labeled(dataset: Dataset, subtypes: Sequence[Subtype]) -> str:
    names = " or ".join(map(site_vocabulary().noun, subtypes))
    return (
        f"There are no labeled positives: no training study of {dataset} with a frontal image has a report "
        f"that states {names}. Choose other subtypes, or import more studies."
    )
