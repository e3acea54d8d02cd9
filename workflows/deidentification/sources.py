"""Learning again what a dataset's sources said of its patients, and cleaning its own texts by that."""

import datetime
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from errors import UserError
from studies.datasets.summary import further_columns
from studies.images.dicom_files import is_dicom, read_header
from studies.importing.dicom import headers
from studies.importing.joining import Joins, lock
from studies.importing.records import Contribution, Details
from studies.importing.stored_texts import clean_texts, versions_of, write_reports
from studies.importing.study_columns import NAMES_SOMEBODY, SAFE_COLUMNS
from studies.importing.tree import real_path
from studies.models import Dataset, Image, ReportVersion, SourceFile, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.registry import Registry, person_in
from studies.reports.markup import plain_text
from studies.tables.reading import plain_name

OWN_ATTRIBUTES = ("own split", "labelled by", "interpreter_needed", "recent_bmi", "deceased")
"""Those that Overread's layouts write."""


def unsafe_columns(dataset: Dataset, keep: Collection[str]) -> list[str]:
    stored = further_columns(dataset)
    if lacking := set(map(plain_name, keep)) - set(map(plain_name, stored)):
        raise UserError(f"No study has a column {min(lacking)!r} to keep. They have: {', '.join(stored) or 'none'}.")
    kept = set(map(plain_name, (*SAFE_COLUMNS, *OWN_ATTRIBUTES, *keep)))
    return sorted(name for name in stored if plain_name(name) not in kept)


def clean_patients(dataset: Dataset, patient_ids: Sequence[int], unsafe: Collection[str]) -> None:
    own = Study.objects.filter(patient__in=patient_ids)
    originals, times = _originals(own), _stored_times(own.filter(time=None))
    with transaction.atomic():
        lock(dataset)
        studies = own.select_related("identity").in_bulk()
        registry = Registry(dataset, [one.claim for _, one in originals], studies.values())
        joins = Joins(registry, None, Counter())
        for pk, header in originals:
            if pk in studies and not registry.differences(header.claim, studies[pk]):
                joins.join(studies[pk], header)
        for pk, study in studies.items():
            dropped = {name: study.attributes.pop(name) for name in unsafe if name in study.attributes}
            names = [text for name, text in dropped.items() if NAMES_SOMEBODY.search(name) or plain_name(name) == "pt"]
            person = Claim.of(Identifiers(other_names=tuple(names))).person | person_in(study)
            study.time = study.time or times.get(pk)
            joins.join(study, Contribution("", Claim(person.for_cleaning())))
        joins.save()
        versions = versions_of(studies)
        for version in (version for own_versions in versions.values() for version in own_versions):
            if (text := plain_text(version.text)) != version.text:
                ReportVersion.objects.filter(pk=version.pk).update(text=text)
        clean_texts(studies.keys())
        write_reports(versions_of(studies))


def _originals(studies: QuerySet[Study]) -> list[tuple[int, Contribution]]:
    """The headers of the files that are still where they were imported from, unchanged."""
    found = []
    for file in SourceFile.objects.filter(image__study__in=studies, image__key__startswith="I-").select_related(
        "run", "image"
    ):
        path = real_path(real_path(Path(), file.run.folder), file.path)
        with suppress(UserError, OSError):
            if file.image and file.stamp.startswith(f"{path.stat().st_size}:") and is_dicom(path):
                header = read_header(path)
                known, notes = headers.identifiers_of(header), Details(clinical_notes=headers.indication_of(header))
                found.append(
                    (file.image.study_id, Contribution("", Claim.of(known), from_headers=notes, identifiers=known))
                )
    return found


def _stored_times(studies: QuerySet[Study]) -> dict[int, datetime.time | None]:
    """De-identification keeps the time of day."""
    times = {}
    for image in Image.objects.filter(study__in=studies, location__endswith=".dcm"):
        with suppress(UserError):
            times[image.study_id] = headers.identifiers_of(read_header(image.path)).time
    return times
