from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.urls import reverse

from errors import UserError
from evaluation.references.omissions import reference_studies
from inference.best_scores import whose
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector
from inference.models import ReportModel
from jobs.kinds import job_kind
from jobs.models import Plan, Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS, Subtype
from studies.findings.store import site_vocabulary
from studies.labels.job_kinds import current_labels
from studies.models import Dataset, LabelSet, Source
from studies.splits import Split
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.detector_scores import seen_by
from training.hidden_rates.models import HiddenRate, RateSource, ScarCheck
from training.hidden_rates.settling import settle
from training.hidden_rates.store import labels_digest, save_rates, scar_warnings
from training.hidden_rates.strata import in_strata
from training.pairs.targets import as_subtypes, candidates, check_report_labels, choose_subtypes, learnable_studies


def plan_hidden_rates(
    dataset: Dataset,
    model: ReportModel | None,
    label_set: LabelSet,
    subtypes: Sequence[Subtype | str] | None,
    source: str = RateSource.BBE,
    reference: LabelSet | None = None,
    stratify_by: str = "",
    limit: int | None = None,
    seed: int = 0,
    uncertain_is_stated: bool = True,
    required: bool = False,
    by_detector: bool = True,
) -> Plan:
    """BBE goes by the dataset's detector where it may, else by the model's encoder, on at most `limit` new images.

    Where rates are `required`, the job fails if a subtype is left without one.
    """
    check_report_labels(dataset, label_set)
    if source == RateSource.RADIOLOGISTS:
        model, reference = None, _checked_reference(dataset, reference)
        if not reference.for_hidden_rates:
            raise UserError(f"{reference} is kept for evaluation, so training may not learn from it. Choose another.")
    elif source != RateSource.BBE:
        raise UserError(f"Hidden rates cannot be estimated from {source!r}. Choose bbe or radiologists.")
    elif model is None or not learnable_studies(dataset).exists():
        raise UserError(f"BBE needs a model, and training studies of {dataset} with a frontal image. Import some.")
    if limit is not None and limit < 2:
        raise UserError("The limit leaves no studies to estimate from. Raise it, or leave it out.")
    targets, notes = (
        (as_subtypes(subtypes), []) if subtypes else choose_subtypes(dataset, label_set, None, uncertain_is_stated)
    )
    if source == RateSource.RADIOLOGISTS and not uncertain_is_stated:
        notes.append("The radiologists' rate of each finding still counts an uncertain report as stating it.")
    banded = stratify_by == SCORE_BAND
    detector = best_detector(dataset) if banded or (model and by_detector) else None
    if banded:
        check_bands(dataset, source, targets)
    elif not seen_by(detector, [subtype.finding for subtype in targets]):
        detector = None
    plan = estimate_hidden_rates.plan(
        "Estimate hidden rates " + ("by BBE" if model else f"from {reference}"),
        label_set_id=label_set.pk,
        subtypes=[subtype.slug for subtype in targets],
        model_id=model.pk if model else None,
        reference_id=reference.pk if reference and not model else None,
        stratify_by=stratify_by,
        limit=limit,
        seed=seed,
        uncertain_is_stated=uncertain_is_stated,
        notes=notes,
        required=required,
        detector_id=detector.pk if detector else None,
    )
    return plan if model or detector else replace(plan, queue=Queue.CPU)


def check_bands(dataset: Dataset, source: str, subtypes: Sequence[Subtype]) -> None:
    if source != RateSource.RADIOLOGISTS:
        raise UserError("Only radiologists' labels can give a hidden rate for each band of score. Choose a reference.")
    findings = [subtype.finding for subtype in subtypes]
    seen = seen_by(best_detector(dataset), findings)
    if unseen := site_vocabulary().listed(finding for finding in dict.fromkeys(findings) if finding not in seen):
        raise UserError(
            f"Bands of score need a detector, and {dataset} has none with skill for {unseen}. Make one with "
            "`train_detector`, or choose other subtypes."
        )


def plan_scar_check(
    dataset: Dataset,
    model: ReportModel,
    label_set: LabelSet,
    reference: LabelSet | None,
    findings: Sequence[str] | None = None,
    seed: int = 0,
    by_detector: bool = True,
) -> Plan:
    """It compares the scores of the dataset's detector where it may, and else the model's image embeddings."""
    check_report_labels(dataset, label_set)
    detector = best_detector(dataset) if by_detector else None
    reference = _checked_reference(dataset, reference)
    findings = findings or [finding for finding in TARGET_FINDINGS if finding in reference.findings]
    asked = dict.fromkeys(subtype.finding for subtype in as_subtypes(findings))
    if outside := [finding for finding in asked if finding not in reference.findings]:
        raise UserError(f"{reference} has no opinion on {outside[0]}. Choose from {', '.join(reference.findings)}.")
    if not dataset.studies.all().with_frontal().filter(labels__label_set=reference).exists():
        raise UserError(f"The SCAR check compares images, and the studies of {reference} have none. Import them.")
    return scar_check.plan(
        f"Check SCAR against {reference}",
        label_set_id=label_set.pk,
        reference_id=reference.pk,
        model_id=model.pk,
        findings=list(asked),
        detector_id=detector.pk if detector else None,
        seed=seed,
    )


@job_kind("hidden_rates", Queue.GPU)
def estimate_hidden_rates(
    job: RunningJob,
    label_set_id: int,
    subtypes: list[str],
    model_id: int | None,
    reference_id: int | None,
    stratify_by: str,
    limit: int | None,
    seed: int,
    uncertain_is_stated: bool,
    notes: list[str],
    required: bool = False,
    detector_id: int | None = None,
) -> Result:
    label_set, targets = current_labels(job, label_set_id), as_subtypes(subtypes)
    sources = labels_digest(label_set, LabelSet.objects.filter(pk=reference_id or 0).first())
    studies = learnable_studies(label_set.dataset)
    attribute = "" if stratify_by == SCORE_BAND else stratify_by
    strata = in_strata(candidates(label_set, studies, seed, uncertain_is_stated), studies, attribute)
    detector, bands = Detector.objects.get(pk=detector_id) if detector_id else None, None
    multiples: dict[tuple[str, str], float] = {}
    if model_id:
        from training.hidden_rates.from_images import rates_from_detector, rates_from_embeddings

        source, reference, model = RateSource.BBE, None, ReportModel.objects.get(pk=model_id)
        seen = seen_by(detector, [subtype.finding for subtype in targets])
        detected, others = ([each for each in targets if (each.finding in seen) == side] for side in (True, False))
        estimates = list(rates_from_detector(job, detector, strata, detected, limit, seed)) if detector else []
        estimates += rates_from_embeddings(job, model, strata, others, limit, seed)
    else:
        from training.hidden_rates.from_radiologists import rates_by_band, rates_from_radiologists

        source, reference = RateSource.RADIOLOGISTS, LabelSet.objects.get(pk=reference_id or 0)
        estimates = list(rates_from_radiologists(label_set, reference, strata, attribute, targets))
        if detector:
            bands, by_band, multiples = rates_by_band(job, detector, label_set, reference, strata[""], targets)
            estimates += by_band
    if not uncertain_is_stated:
        for estimate in estimates:
            estimate.basis += "; uncertain as unstated"
    for estimate in estimates:
        estimate.sources = sources
    save_rates(label_set, source, estimates, reference, stratify_by)
    settled = settle(label_set, estimates, strata[""], multiples)
    if required and settled.refusals:
        raise UserError(" ".join(settled.refusals))
    for note in (*notes, *settled.notes, *settled.refusals, *_notes_on(reference), *scar_warnings(label_set, targets)):
        job.note(note)
    shown = ("subtype", "stratum", "rate", "auc", "basis", "doubt")
    return {
        "rates": settled.rates,
        "estimates": [{name: getattr(each, name) for name in shown} | {"scorer": _scorer(each)} for each in estimates],
        "label_set": label_set_id,
        "reference": reference_id,
        "detector": detector_id,
        "bands": bands.as_json() if bands else None,
        "summary": f"The data support {sum(not each.doubt for each in estimates)} of {len(estimates)} estimates.",
        "url": _address_of(label_set),
    }


@job_kind("scar_check", Queue.GPU)
def scar_check(
    job: RunningJob,
    label_set_id: int,
    reference_id: int,
    model_id: int,
    findings: list[str],
    seed: int,
    detector_id: int | None = None,
) -> Result:
    from training.hidden_rates.scar_check import check_scar

    label_set, reference = current_labels(job, label_set_id), current_labels(job, reference_id)
    model, detector = ReportModel.objects.get(pk=model_id), Detector.objects.filter(pk=detector_id or 0).first()
    checks = check_scar(job, model, detector, label_set, reference, findings, seed)
    failing = site_vocabulary().listed(check.finding for check in checks if check.fails)
    shown = ("labeled", "hidden", "mmd2", "p_value", "fails", "verdict")
    return {
        "checks": {
            check.finding: {name: getattr(check, name) for name in shown} | {"scorer": _scorer(check)}
            for check in checks
        },
        "summary": f"The SCAR check fails for {failing or 'no finding'}; "
        f"{sum(check.p_value is not None for check in checks)} of {len(checks)} had enough positives to test.",
        "url": _address_of(label_set),
    }


def _scorer(result: HiddenRate | ScarCheck) -> str:
    return whose(scorer) if (scorer := result.detector or result.model) else ""


def _address_of(label_set: LabelSet) -> str:
    return reverse("hidden_rates:hidden_rates", args=[label_set.dataset_id], query={"reports": label_set.pk})


def _checked_reference(dataset: Dataset, reference: LabelSet | None) -> LabelSet:
    if reference is None or reference.dataset_id != dataset.pk or reference.source != Source.IMAGE:
        raise UserError(
            f"This needs a reference: a label set of {dataset} that was read from its images. Choose one, or make one "
            "with a reader study or `import_labels --source image`."
        )
    if reference.caution:
        raise UserError(f"{reference.caution} Choose another.")
    return reference


def _notes_on(reference: LabelSet | None) -> Iterator[str]:
    if reference and reference.is_outdated:
        yield reference.why_outdated
    if reference and reference.simulated:
        yield f"The hidden rates come from {reference}, whose readers are simulated."
    if reference and reference_studies(reference).filter(split=Split.TEST).exists():
        yield (
            f"The hidden rates come from test studies, since {reference} holds no others. An evaluation against it "
            "is not independent of training."
        )
