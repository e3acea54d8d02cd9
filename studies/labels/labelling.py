"""Labelling a dataset's reports."""

from collections import Counter
from collections.abc import Iterator

from jobs.batching import batches
from jobs.errors import UserError
from jobs.kinds import Result
from jobs.running import RunningJob
from studies.counted import REPORTS
from studies.derived import text_digest
from studies.labelers.interface import Labeler
from studies.labels.staging import staging
from studies.models import Dataset, Report, Source, StudyLabels
from studies.reports.sections import split_sections

REPORTS_PER_QUERY = 500


def label_set_name(labeler: str, section: str) -> str:
    return labeler if section == "report" else f"{labeler}/{section}"


def label_dataset(job: RunningJob, dataset: Dataset, labeler: Labeler, section: str) -> Result:
    """The set is replaced in one go at the end. Slow labelers keep their answers, so a second run skips them."""
    name, total, outcomes = label_set_name(labeler.name, section), REPORTS.of(dataset).total, Counter[str]()
    with staging() as staged:
        for reports in _reports_of(dataset):
            readable = _with_section(reports, section)
            outcomes["empty"] += len(reports) - len(readable)
            for batch in batches(readable, labeler.batch_size):
                rows = _labelled(batch, labeler, section)
                staged.add(name, rows)
                outcomes.update(labelled=len(rows), malformed=len(batch) - len(rows))
                job.progress("Labelling reports", outcomes.total(), max(total, outcomes.total()))
        _account_for(job, dataset, section, outcomes)
        fields = {"labeler": labeler.name, "labeler_version": labeler.version, "section": section}
        label_set = staged.save(dataset, name, Source.REPORT, findings=list(labeler.findings), **fields)
    return {
        "label_set": label_set.pk,
        "name": name,
        "labelled": outcomes["labelled"],
        "malformed": outcomes["malformed"],
        "summary": f"Labelled {outcomes['labelled']:,} reports as the label set {name}.",
        "url": label_set.get_absolute_url(),
    }


def label_reports(reports: list[tuple[int, str]], labeler: Labeler, section: str) -> list[StudyLabels]:
    """The rows of a few reports, given as study id and text."""
    return _labelled(_with_section(reports, section), labeler, section)


def _with_section(reports: list[tuple[int, str]], section: str) -> list[tuple[int, str]]:
    return [(pk, text) for pk, text in reports if split_sections(text).spans[section]]


def _reports_of(dataset: Dataset) -> Iterator[list[tuple[int, str]]]:
    """In batches, with no cursor or transaction open between two."""
    studies, last = dataset.studies.order_by("pk").values_list("pk", flat=True), 0
    while ids := list(studies.filter(pk__gt=last)[:REPORTS_PER_QUERY]):
        yield list(Report.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "text"))
        last = ids[-1]


def _labelled(reports: list[tuple[int, str]], labeler: Labeler, section: str) -> list[StudyLabels]:
    """Without those whose answer was malformed."""
    return [
        StudyLabels(
            study_id=pk,
            labels=found.labels,
            subtypes=[each.slug for each in found.subtypes],
            source_digest=text_digest(text),
        )
        for (pk, text), found in zip(reports, labeler.label([text for _, text in reports], section), strict=True)
        if found
    ]


def _account_for(job: RunningJob, dataset: Dataset, section: str, outcomes: Counter[str]) -> None:
    wanted, malformed = "findings or impression" if section == "report" else section, outcomes["malformed"]
    if malformed and not outcomes["labelled"]:
        raise UserError(
            f"All {malformed:,} answers were malformed. Use a model and a server that follow a JSON schema."
        )
    if not outcomes["labelled"]:
        raise UserError(f"No report of {dataset} has any {wanted}. Choose another section, or check the import.")
    if outcomes["empty"]:
        job.note(f"Reports without {wanted} were left unlabelled: {outcomes['empty']:,}.")
    if malformed:
        job.note(f"Reports whose answer was malformed were left unlabelled: {malformed:,}. A second run asks again.")
