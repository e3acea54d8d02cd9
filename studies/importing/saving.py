"""Writing a batch of studies to the database, in one transaction and a fixed number of queries."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

from django.db import transaction
from django.db.models import Exists, OuterRef

from studies.datasets.lookup import patient_ids, study_key
from studies.datasets.names import bare_name, path_endings, public_keys
from studies.datasets.pseudonyms import alias_digest, date_shift
from studies.derived import announce_changes
from studies.importing.admission import Admitted, AdmittedFile
from studies.importing.image_rows import save_images
from studies.importing.models import Outcome
from studies.importing.records import Details, Identifiers, StudyRecord
from studies.importing.report_text import without_identifiers
from studies.models import Alias, Dataset, Identity, Image, Report, Study
from studies.reports.sections import split_sections
from studies.splits import split_of

DETAIL_FIELDS = ["age", "sex", "race", "insurance", "clinical_notes", "attributes"]
IDENTITY_FIELDS = ["patient_name", "patient_id", "birth_date", "accession", "study_uid", "date"]
CHANGED_REPORTS = "Reports that replaced another text, and need labelling again"
KEPT_SPLITS = "Studies that stay in the split that they had, not the one that this source gives"


@transaction.atomic
def save_studies(dataset: Dataset, batch: list[Admitted], own_split: bool, remarks: Counter[str]) -> dict[str, Study]:
    """The studies by key. A file that turns out not to fit its study is marked as skipped."""
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)  # Imports into one dataset take turns.
    _rename_label_only_studies(dataset, batch)
    studies, batch = _upsert_studies(dataset, batch, own_split, remarks)
    save_images([(studies[one.record.key], file) for one in batch for file in one.imported], remarks)
    aliases = {(studies[one.record.key].pk, kind, alias_digest(name)) for one in batch for kind, name in _names(one)}
    Alias.objects.bulk_create(
        [Alias(study_id=pk, kind=kind, digest=digest) for pk, kind, digest in aliases], ignore_conflicts=True
    )
    records = [one.record for one in batch]
    if dataset.clinical:
        _save_identities(studies, records)
    reports = {studies[r.key].pk: without_identifiers(r.report, r.identifiers) for r in records if r.report}
    save_reports(reports, remarks)
    return studies


def save_reports(texts: Mapping[int, str], remarks: Counter[str]) -> None:
    """Stores each study's report in sections. Its indication becomes the clinical notes of a study that has none."""
    stored = dict(Report.objects.filter(study__in=texts).values_list("study", "text"))
    sections = {pk: split_sections(text) for pk, text in texts.items() if stored.get(pk) != text}
    Report.objects.bulk_create(
        [Report(study_id=pk, text=texts[pk], findings=s.body, impression=s.impression) for pk, s in sections.items()],
        update_conflicts=True,
        unique_fields=["study"],
        update_fields=["text", "findings", "impression"],
    )
    announce_changes(sections.keys())
    remarks[CHANGED_REPORTS] += len(stored.keys() & sections.keys())
    indications = {pk: notes for pk, parts in sections.items() if (notes := parts.clinical_notes)}
    without_notes = list(Study.objects.filter(pk__in=indications, clinical_notes=""))
    for study in without_notes:
        study.clinical_notes = indications[study.pk]
    update_studies(without_notes, ["clinical_notes"])


def apply_details(study: Study, details: Details, known: Identifiers) -> None:
    attributes = {name: without_identifiers(text, known) for name, text in details.attributes.items()}
    details = replace(
        details,
        race=details.race[:100],
        insurance=details.insurance[:100],
        clinical_notes=without_identifiers(details.clinical_notes, known),
        attributes=study.attributes | attributes,
    )
    for name, value in details.stated().items():
        setattr(study, name, value)


def update_studies(studies: Iterable[Study], fields: list[str]) -> None:
    # An upsert is one plain statement, where bulk_update builds a CASE for each row and field.
    Study.objects.bulk_create(studies, update_conflicts=True, unique_fields=["pk"], update_fields=fields)


def _rename_label_only_studies(dataset: Dataset, batch: list[Admitted]) -> None:
    """A label table that came first has made studies under the names that it knew."""
    wanted = {study_key(name): one.record.key for one in reversed(batch) for _, name in _names(one)}
    waiting = list(dataset.studies.filter(key__in=wanted, images=None, report=None, aliases=None))
    taken = set(dataset.studies.filter(key__in=[wanted[study.key] for study in waiting]).values_list("key", flat=True))
    renamed = {wanted[study.key]: study for study in waiting if wanted[study.key] not in taken}
    for key, study in renamed.items():
        study.key = key
    update_studies(renamed.values(), ["key"])


def _upsert_studies(
    dataset: Dataset, batch: list[Admitted], own_split: bool, remarks: Counter[str]
) -> tuple[dict[str, Study], list[Admitted]]:
    has_content = Exists(Image.objects.filter(study=OuterRef("pk"))) | Exists(Report.objects.filter(pk=OuterRef("pk")))
    stored = dataset.studies.filter(key__in={one.record.key for one in batch})
    studies = {study.key: study for study in stored}
    patients = dict(stored.filter(has_content).values_list("key", "patient__key"))
    fitting = []
    for one in batch:
        record = one.record
        study = studies.setdefault(record.key, Study(dataset=dataset, key=record.key))
        given_split = record.split if own_split else ""
        if record.key not in patients:
            patients[record.key] = record.patient_key
            study.split = given_split or split_of(one.split_name)
        elif record.patient_key not in (patients[record.key], record.key):
            for file in one.imported:
                _refuse(file, "Its study is already in the dataset, under another patient.")
            continue
        remarks[KEPT_SPLITS] += given_split not in ("", study.split)
        _apply_record(study, record, patients[record.key])
        fitting.append(one)
    ids = patient_ids(dataset, patients.values())
    for key, study in studies.items():
        study.patient_id = ids[patients[key]]
    update_studies([study for study in studies.values() if study.pk], ["patient", "split", "date", *DETAIL_FIELDS])
    Study.objects.bulk_create([study for study in studies.values() if not study.pk])
    return studies, fitting


def _apply_record(study: Study, record: StudyRecord, patient_key: str) -> None:
    apply_details(study, record.details, record.identifiers)
    if record.split:
        study.attributes["own split"] = record.split
    if record.identifiers.date:
        study.date = record.identifiers.date + date_shift(patient_key)


def _refuse(file: AdmittedFile, reason: str) -> None:
    file.outcome, file.reason = Outcome.SKIPPED, reason


def _save_identities(studies: Mapping[str, Study], records: list[StudyRecord]) -> None:
    identities = Identity.objects.in_bulk([study.pk for study in studies.values()])
    for record in records:
        if stated := {name: value for name, value in asdict(record.identifiers).items() if value}:
            identity = identities.setdefault(studies[record.key].pk, Identity(study=studies[record.key]))
            for name in stated.keys() & IDENTITY_FIELDS:
                setattr(identity, name, stated[name])
    Identity.objects.bulk_create(
        identities.values(), update_conflicts=True, unique_fields=["study"], update_fields=IDENTITY_FIELDS
    )


def _names(admitted: Admitted) -> list[tuple[Alias.Kind, str]]:
    """What a table may call the study, beside its key and the keys of its images."""
    known = admitted.record.identifiers
    names = [(Alias.Kind.UID, known.study_uid), (Alias.Kind.ACCESSION, known.accession)]
    names.append((Alias.Kind.NAME, known.study_name))
    for image, file in zip(admitted.record.images, admitted.files, strict=True):
        if file.outcome == Outcome.IMPORTED and not image.key and (endings := path_endings(file.path)):
            in_collection = (public_keys(file.path) or [""])[0]
            names += [(Alias.Kind.PATH, endings[0]), (Alias.Kind.UID, file.uid), (Alias.Kind.NAME, in_collection)]
            names += [(Alias.Kind.NAME, ending) for ending in endings[1:][-3:]]
    return [(kind, bare_name(name)) for kind, name in names if name]
