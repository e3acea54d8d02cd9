"""Labelling a dataset's reports."""

from collections import Counter
from collections.abc import Iterator

from errors import UserError
from jobs.models import Result
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.summary import totals
from studies.derived import text_digest
from studies.labelers.interface import Labeler, ReportLabels
from studies.labels.models import LabelSetKind
from studies.labels.staging import staging
from studies.labels.store import skipped_digest
from studies.models import Dataset, Report, Source, StudyLabels
from studies.reports.sections import split_sections

REPORTS_PER_QUERY = 500


def label_set_name(labeler: str, section: str) -> str:
    return labeler if section == "report" else f"{labeler}/{section}"


def label_dataset(job: RunningJob, dataset: Dataset, labeler: Labeler, section: str) -> Result:
    """The set is replaced in one go at the end. Slow labelers keep their answers, so a second run skips them."""
    name, total, outcomes = label_set_name(labeler.name, section), totals(dataset)["reports"], Counter[str]()
    skipped: dict[int, str] = {}
    with staging() as staged:
        for reports in _reports_of(dataset):
            readable = _with_section(reports, section)
            outcomes["empty"] += len(reports) - len(readable)
            skipped |= {pk: text_digest(text) for pk, text in reports}
            for batch in batches(readable, labeler.batch_size):
                answers = labeler.label([text for _, text in batch], section)
                staged.add(name, rows := _rows(batch, answers))
                for row in rows:
                    del skipped[row.study_id]
                outcomes.update(map(_outcome, answers))
                job.progress("Labelling reports", outcomes.total(), max(total, outcomes.total()))
        _account_for(job, dataset, section, outcomes)
        fields = {
            "kind": LabelSetKind.LABELER,
            "labeler": labeler.name,
            "labeler_version": labeler.version,
            "section": section,
        }
        fields["skipped_digest"] = skipped_digest(skipped.items()) if skipped else ""
        label_set = staged.save(dataset, name, Source.REPORT, findings=list(labeler.findings), **fields)
    return {
        "label_set": label_set.pk,
        "name": name,
        "labelled": outcomes["labelled"],
        "malformed": outcomes["malformed"],
        "unread": outcomes["unread"],
        "summary": f"Labelled {outcomes['labelled']:,} reports as the label set {name}.",
        "url": label_set.get_absolute_url(),
    }


def label_reports(reports: list[tuple[int, str]], labeler: Labeler, section: str) -> list[StudyLabels]:
    """The rows of a few reports, given as study id and text."""
    readable = _with_section(reports, section)
    return _rows(readable, labeler.label([text for _, text in readable], section))


def _with_section(reports: list[tuple[int, str]], section: str) -> list[tuple[int, str]]:
    return [(pk, text) for pk, text in reports if split_sections(text).spans[section]]


def _reports_of(dataset: Dataset) -> Iterator[list[tuple[int, str]]]:
    """In batches, with no cursor or transaction open between two."""
    studies, last = dataset.studies.order_by("pk").values_list("pk", flat=True), 0
    while ids := list(studies.filter(pk__gt=last)[:REPORTS_PER_QUERY]):
        yield list(Report.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "text"))
        last = ids[-1]


def _outcome(found: ReportLabels | None) -> str:
    return "malformed" if not found else "unread" if found.unread else "labelled"


def _rows(reports: list[tuple[int, str]], answers: list[ReportLabels | None]) -> list[StudyLabels]:
    """A report that was not read gets no row, since an empty one would say that it mentions nothing."""
    return [
        StudyLabels(
            study_id=pk,
            labels=found.labels,
            subtypes=[each.slug for each in found.subtypes],
            source_digest=text_digest(text),
        )
        for (pk, text), found in zip(reports, answers, strict=True)
        if found and not found.unread
    ]


def _account_for(job: RunningJob, dataset: Dataset, section: str, outcomes: Counter[str]) -> None:
    wanted, malformed = "findings or impression" if section == "report" else section, outcomes["malformed"]
    if malformed and not outcomes["labelled"]:
        raise UserError(
            f"All {malformed:,} answers were malformed. Use a model and a server that follow a JSON schema."
        )
    unread, remedy = outcomes["unread"], "The LLM labeler reads other languages."
    if unread and not outcomes["labelled"]:
        raise UserError(f"No report of {dataset} is in English, and {unread:,} were left unread. {remedy}")
    if not outcomes["labelled"]:
        raise UserError(f"No report of {dataset} has any {wanted}. Choose another section, or check the import.")
    if outcomes["empty"]:
        job.note(f"Reports without {wanted} were left unlabelled: {outcomes['empty']:,}.")
    if unread:
        job.note(f"Reports that are not in English were left unread: {unread:,}. {remedy}")
    if malformed:
        job.note(f"Reports whose answer was malformed were left unlabelled: {malformed:,}. A second run asks again.")
