"""What a signed report becomes: a row of a label set, a training report, and its changes from the draft."""

from itertools import count

from django.db import transaction

from evaluation.calibration.suggestions import states
from inference.responses import Response
from reporting.feedback.models import Change
from reporting.review.models import SignedReport
from studies.findings.store import site_vocabulary
from studies.labelers.rules import RuleLabeler, read_report
from studies.labels.models import LabelSetKind
from studies.labels.store import put_rows
from studies.models import Dataset, LabelSet, SignedText, Source, Study, StudyLabels
from studies.patients.person import Person
from studies.patients.redaction import without_identifiers
from studies.patients.registry import person_in
from studies.reports.cleaning.addenda import with_addenda

LABELERS = {
    LabelSetKind.SIGNED: "signed reports, read by rules",
    LabelSetKind.OVERREAD: "verdicts on overreads",
    LabelSetKind.WITH_SIGNED: "reports and signed reports",
}


@transaction.atomic
def publish(report: SignedReport) -> None:
    """Called at signing and at each addendum."""
    SignedReport.objects.select_for_update().get(pk=report.pk)  # Two addenda take turns, so that neither is lost.
    text, study, vocabulary = report.text, report.study, site_vocabulary()
    if addenda := list(report.addenda.values_list("text", flat=True)):
        text = Response(*with_addenda(report.findings, report.impression, addenda, vocabulary)).report
    read = read_report(text, vocabulary=vocabulary)
    response = Response.parse(for_researchers(text, study))
    sections = {"text": response.report, "findings": response.findings, "impression": response.impression}
    SignedText.objects.update_or_create(study=study, defaults=sections | {"simulated": report.simulated})

    for_training = study.dataset.label_sets.filter(kind=LabelSetKind.WITH_SIGNED)
    for label_set in (_label_set_of(study.dataset), *for_training):
        if read.unread:
            label_set.rows.filter(study=study).delete()  # An empty row would say that it mentions nothing.
            continue
        put_rows(label_set, [StudyLabels(study=study, labels=read.labels, subtypes=list(map(str, read.subtypes)))])
        if report.simulated and not label_set.simulated:
            LabelSet.objects.filter(pk=label_set.pk).update(simulated=True)

    if report.model_id and not read.unread:
        draft = Response(report.draft_findings, report.draft_impression).report
        drafted = read_report(draft, vocabulary=vocabulary).labels
        report.changes.all().delete()
        Change.objects.bulk_create(
            Change(report=report, finding=finding, added=states(read.labels, finding))
            for finding in vocabulary.statable
            if states(read.labels, finding) != states(drafted, finding)
        )


def for_researchers(text: str, study: Study) -> str:
    """A clinician may type the patient's name, which neither researchers nor a model may see."""
    return without_identifiers(text, Person.from_json(study.patient.person) | person_in(study))


def signed_label_set(dataset: Dataset) -> LabelSet | None:
    return dataset.label_sets.filter(kind=LabelSetKind.SIGNED).first()


def _label_set_of(dataset: Dataset) -> LabelSet:
    if label_set := signed_label_set(dataset):
        return label_set
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)  # The first two may be signed at once.
    return signed_label_set(dataset) or new_label_set(dataset, "signed", Source.IMAGE, LabelSetKind.SIGNED)


def new_label_set(dataset: Dataset, name: str, source: str, kind: LabelSetKind) -> LabelSet:
    """Numbered if somebody's own labels have the name."""
    taken = set(dataset.label_sets.values_list("name", flat=True))
    numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
    rules = RuleLabeler(site_vocabulary())
    return dataset.label_sets.create(
        name=next(each for each in numbered if each not in taken),
        source=source,
        kind=kind,
        labeler=LABELERS[kind],
        labeler_version=rules.version,
        findings=list(rules.findings),
        draft_in_view=True,
        chosen_sample=kind == LabelSetKind.OVERREAD,
        for_hidden_rates=False,
    )
