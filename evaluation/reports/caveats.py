"""What whoever reads an evaluation must know: which studies count, what is missing, and what the models have seen."""

from evaluation.reports.evaluations import why_outdated
from evaluation.reports.evidence import Evidence
from evaluation.reports.leakage import took_rates_from
from evaluation.reports.models import Section


def caveats(evidence: Evidence, blinded: bool = False) -> list[str]:
    return [*filter(None, why_outdated([evidence.evaluation])), *leakage_warnings(evidence), *notes(evidence, blinded)]


def coverage(evidence: Evidence) -> str:
    evaluation = evidence.evaluation
    evaluated, in_split = evaluation.studies.count(), evaluation.dataset.studies.in_split(evaluation.split).count()
    whole = "the dataset" if evaluation.split == "all" else f"the {evaluation.split} split"
    if evaluated >= in_split:
        return f"all {evaluated:,} studies of {whole}"
    if evaluated == evaluation.limit:
        return f"a subset: {evaluated:,} of the {in_split:,} studies of {whole}"
    return f"{evaluated:,} of the {in_split:,} studies of {whole} (the rest had no frontal image, or came later)"


def leakage_warnings(evidence: Evidence) -> list[str]:
    reference, warnings = evidence.choices.reference, []
    for candidate in evidence.candidates:
        if candidate.leaked_patients:
            warnings.append(
                f"{candidate.model}, its ancestors or its hidden rates were fitted on {candidate.leaked_patients:,} "
                "of these patients. Its figures are marked as leaked, and flatter it."
            )
        if reference and took_rates_from(candidate.model, reference):
            warnings.append(
                f"{candidate.model} took its hidden rates from {reference}, the reference of these figures."
            )
    return warnings


def notes(evidence: Evidence, blinded: bool = False) -> list[str]:
    """The stored ones count labels, in any dataset that a model learned from, so a blinded reader gets none."""
    evaluation, sample, reference, found = evidence.evaluation, evidence.sample, evidence.choices.reference, []
    if evaluation.limit == evaluation.studies.count():
        found.append(f"The figures rest on {coverage(evidence)}.")
    if reference is None or reference.source == "report":
        found.append("Reports omit findings: against them, a true finding that a model recovers counts as an error.")
    if reference and reference.caution:
        found.append(reference.caution)
    if reference and reference.is_outdated:
        found.append(reference.why_outdated)
    if sample.weights is not None and not (reference and (reference.chosen_sample or reference.unread_share)):
        found.append("The reference is a stratified sample. Its rates are weighted back; the counts are raw.")
    if blinded:
        return [*missing_studies(evidence), *found]
    lineage = [model for candidate in evidence.candidates for model in candidate.model.ancestry()]
    of_models = [f"{model}: {note}" for model in lineage for note in model.notes]
    of_job = [note for note in evaluation.notes if not any(note in model.notes for model in lineage)]
    return list(dict.fromkeys([*missing_studies(evidence), *found, *of_job, *of_models]))


def missing_studies(evidence: Evidence) -> list[str]:
    total, section, found = len(evidence), evidence.choices.section, []
    if hidden := evidence.evaluation.studies.count() - total:
        found.append(f"You are a reader of {hidden:,} of the studies. They are left out until your answers are locked.")
    if lacking := (~evidence.sample.in_reference).sum():
        name = evidence.choices.reference_name
        found.append(f"{lacking:,} of {total:,} studies are missing from {name}, and are left out.")
    part = "draft" if section == Section.REPORT else f"{section} section"
    for candidate, output in zip(evidence.candidates, evidence.outputs, strict=True):
        if empty := (~evidence.is_written(candidate.model)).sum():
            found.append(
                f"{candidate.model}'s {part} is empty or missing for {empty:,} of {total:,} studies, "
                "where it omits every finding."
            )
        if unread := (~output.drafted).sum():
            found.append(
                f"{candidate.model} has an unlabelled draft for {unread:,} of {total:,} studies, which are left out."
            )
    if any((output.drafted != evidence.outputs[0].drafted).any() for output in evidence.outputs):
        found.append("A difference is taken over the studies that both of its models have.")
    return found
