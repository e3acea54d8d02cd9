"""Labelling a dataset's reports."""

from jobs.batching import batches
from jobs.errors import UserError
from jobs.kinds import Result
from jobs.running import RunningJob
from studies.findings import FINDINGS
from studies.labelers.interface import Labeler
from studies.labels.store import save_label_set
from studies.models import Dataset, Report, Source, StudyLabels
from studies.reports.sections import split_sections

REPORTS_PER_QUERY = 500


def label_set_name(labeler: str, section: str) -> str:
    return labeler if section == "report" else f"{labeler}/{section}"


def label_dataset(job: RunningJob, dataset: Dataset, labeler: Labeler, section: str) -> Result:
    """The set is replaced in one go at the end. Slow labelers keep their answers, so a second run skips them."""
    study_ids = list(Report.objects.filter(study__dataset=dataset).order_by("pk").values_list("pk", flat=True))
    rows, malformed, done = [], 0, 0
    for ids in batches(study_ids, REPORTS_PER_QUERY):
        reports = Report.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "text")
        readable = [(pk, text) for pk, text in reports if split_sections(text).spans[section]]
        done += len(ids) - len(readable)
        for batch in batches(readable, labeler.batch_size):
            for (pk, _), found in zip(batch, labeler.label([text for _, text in batch], section), strict=True):
                if found:
                    rows.append(
                        StudyLabels(study_id=pk, labels=found.labels, subtypes=[each.slug for each in found.subtypes])
                    )
                else:
                    malformed += 1
            done += len(batch)
            job.progress("Labelling reports", done, len(study_ids))

    wanted = "findings or impression" if section == "report" else section
    if malformed and not rows:
        raise UserError(
            f"All {malformed:,} answers were malformed. Use a model and a server that follow a JSON schema."
        )
    if not rows:
        raise UserError(f"No report of {dataset} has any {wanted}. Choose another section, or check the import.")
    if empty := len(study_ids) - len(rows) - malformed:
        job.note(f"Reports without {wanted} were left unlabelled: {empty:,}.")
    if malformed:
        job.note(f"Reports whose answer was malformed were left unlabelled: {malformed:,}. A second run asks again.")

    name = label_set_name(labeler.name, section)
    fields = {"labeler": labeler.name, "labeler_version": labeler.version, "section": section}
    label_set = save_label_set(dataset, name, Source.REPORT, rows, findings=list(FINDINGS), **fields)
    return {
        "label_set": label_set.pk,
        "name": name,
        "labelled": len(rows),
        "malformed": malformed,
        "summary": f"Labelled {len(rows):,} reports as the label set {name}.",
        "url": label_set.get_absolute_url(),
    }
