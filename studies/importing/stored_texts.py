"""Writing studies' report versions, the report that follows from them, and their notes."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.apps import apps

from storage.batching import batches
from studies.derived import announce_changes
from studies.importing.records import Contribution, Details
from studies.labels.outdating import keeping_labels
from studies.models import Conflict, Patient, Report, ReportVersion, Study
from studies.patients.person import Person
from studies.patients.redaction import without_identifiers
from studies.reports.sections import MAX_REPORT_CHARACTERS, split_sections
from studies.reports.versions import current_text, current_versions, is_repeat

STUDIES_PER_BATCH = 500
TEXT_FIELDS = ["race", "insurance", "clinical_notes", "attributes"]
CHANGED_REPORTS = "Reports that changed, and whose earlier versions are kept"


def update_studies(studies: Iterable[Study], fields: list[str]) -> None:
    # An upsert is one plain statement, where bulk_update builds a CASE for each row and field.
    Study.objects.bulk_create(studies, update_conflicts=True, unique_fields=["pk"], update_fields=fields)


def save_versions(
    arrived: Mapping[int, Sequence[ReportVersion]], remarks: Counter[str]
) -> dict[int, list[ReportVersion]]:
    """Adds the versions that each study lacks. Returns those that now make up its report."""
    versions, new = versions_of(arrived), []
    for pk, own in arrived.items():
        for version in own:
            if not any(is_repeat(version, earlier) for earlier in versions[pk]):
                version.study_id = pk
                versions[pk].append(version)
                new.append(version)
    ReportVersion.objects.bulk_create(new)
    remarks[CHANGED_REPORTS] += write_reports({version.study_id: versions[version.study_id] for version in new})
    return {pk: current_versions(own) for pk, own in versions.items()}


def versions_of(study_ids: Iterable[int]) -> dict[int, list[ReportVersion]]:
    versions = defaultdict(list)
    for version in ReportVersion.objects.filter(study__in=list(study_ids)):
        versions[version.study_id].append(version)
    return versions


def write_reports(versions: Mapping[int, Sequence[ReportVersion]]) -> int:
    """Each study's current text, in sections. Returns how many replaced another.

    Notes that a study took from its report's indication follow the report; other notes stay.
    """
    texts = {pk: text[:MAX_REPORT_CHARACTERS] for pk, own in versions.items() if (text := current_text(own))}
    stored = Report.objects.in_bulk(list(texts))
    changed, indications = [], {}
    for pk, text in texts.items():
        sections, old = split_sections(text), stored.get(pk)
        if old is None or (old.text, old.findings, old.impression) != (text, sections.body, sections.impression):
            changed.append(Report(study_id=pk, text=text, findings=sections.body, impression=sections.impression))
            indications[pk] = split_sections(old.text).clinical_notes if old else "", sections.clinical_notes
    Report.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["study"], update_fields=["text", "findings", "impression"]
    )
    differing = Study.objects.filter(
        pk__in=[pk for pk, (old_notes, notes) in indications.items() if old_notes != notes]
    )
    following = [study for study in differing if study.clinical_notes in ("", indications[study.pk][0])]
    for study in following:
        study.clinical_notes = indications[study.pk][1]
    update_studies(following, ["clinical_notes"])
    announce_changes(indications.keys())
    return len(stored.keys() & indications.keys())


def clean_texts(study_ids: Collection[int]) -> None:
    """Takes what is now known of these studies' patients out of the texts that came before it."""
    for batch in batches(study_ids, STUDIES_PER_BATCH):
        _clean(list(Study.objects.filter(pk__in=batch)))


def _clean(studies: list[Study]) -> None:
    patients = Patient.objects.filter(pk__in={study.patient_id for study in studies})
    persons = {patient.pk: Person.from_json(patient.person) for patient in patients}
    versions, changed = versions_of(study.pk for study in studies), []
    for study in studies:
        person = persons[study.patient_id]
        details = Details(**{name: getattr(study, name) for name in TEXT_FIELDS})
        vars(study).update(details.cleaned(person).stated())
        for version in versions[study.pk]:
            if (text := without_identifiers(version.text, person)) != version.text:
                version.text = text
                changed.append(version)
    update_studies(studies, TEXT_FIELDS)
    ReportVersion.objects.bulk_update(changed, ["text"], batch_size=100)
    cleaned = {version.study_id: versions[version.study_id] for version in changed}
    with keeping_labels(cleaned.keys()):
        write_reports(cleaned)
    person_of = {study.pk: persons[study.patient_id] for study in studies}
    _clean_copies({pk: person_of[pk] for pk in cleaned})
    _clean_held(person_of)


def _clean_copies(person_of: Mapping[int, Person]) -> None:
    """A model of a higher layer that quotes its study's report names those fields in `quoting`."""
    for model in apps.get_models():
        fields = getattr(model, "quoting", ())
        for row in model._base_manager.filter(study__in=person_of).values("pk", "study", *fields) if fields else ():
            texts = {name: without_identifiers(row[name], person_of[row["study"]]) for name in fields}
            model._base_manager.filter(pk=row["pk"]).update(**texts)


def _clean_held(person_of: Mapping[int, Person]) -> None:
    for conflict in Conflict.objects.open().filter(study__in=person_of, held__has_key="versions"):
        held, no_shift = conflict.held, datetime.timedelta()
        contribution = Contribution.from_json("", held, no_shift).cleaned(person_of[conflict.study_id])
        Conflict.objects.filter(pk=conflict.pk).update(held=held | contribution.as_json(no_shift))
