"""Giving a table's reports, notes and attributes to studies that are already imported."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db import transaction

from jobs.batching import batches
from jobs.errors import UserError
from studies.datasets.lookup import studies_by_alias, studies_named
from studies.datasets.pseudonyms import date_shift, patient_pseudonym
from studies.importing.disk_index import DiskIndex
from studies.importing.records import Identifiers, Skipped
from studies.importing.report_text import checked_report, without_identifiers
from studies.importing.saving import DETAIL_FIELDS, apply_details, save_reports, update_studies
from studies.importing.study_tables import REPORT_COLUMNS, Cells, StudyTable, agreed, report_in
from studies.importing.values import OLDEST
from studies.models import Alias, Dataset, Study

BATCH = 400
STUDY_IDS = ("study UID", "accession number", "study")
IDS = (*STUDY_IDS, "patient")
ABOUT_THE_ROW = {*IDS, "name", "last name", "first name", "date", "image", "view", "split"}


@dataclass(frozen=True)
class Match:
    number: int
    cells: Cells
    by_patient: bool


def check_attachable(table: StudyTable) -> None:
    if not table.columns.keys() & IDS:
        raise UserError("No column says whose a row is. Name one Accession Number, Study UID, Study or Patient ID.")
    if not (table.attributes or table.columns.keys() - ABOUT_THE_ROW):
        raise UserError("The table has only identifiers. Add a column such as Report, Notes, Age, Sex or Race.")


class Attachment:
    def __init__(self, dataset: Dataset, table: StudyTable, remarks: Counter[str]) -> None:
        """Reads the whole table, so that one which cannot be read changes nothing."""
        check_attachable(table)
        self.dataset, self.table, self.remarks = dataset, table, remarks
        self._rows, self._by_study = DiskIndex(), DiskIndex()
        self.rows = self.studies = 0
        for row in table.rows():
            self._rows.add("", row)
            self.rows += 1
        if not self.rows:
            raise UserError("The table has a header, but no rows. Export it again.")

    def match(self) -> Iterator[list[Skipped]]:
        """Finds each row's studies. Yields the unmatched rows, batch by batch."""
        for rows in batches(self._rows.values(), BATCH):
            ids = {meaning: {cells.get(meaning, "") for _, cells in rows} - {""} for meaning in IDS}
            found = {
                "study UID": studies_by_alias(self.dataset, Alias.Kind.UID, ids["study UID"]),
                "accession number": studies_by_alias(self.dataset, Alias.Kind.ACCESSION, ids["accession number"]),
                "study": studies_named(self.dataset, ids["study"]),
            }
            of_patient = self._studies_of_patients(ids["patient"])
            named = {pk for by_id in found.values() for pks in by_id.values() for pk in pks[:1]}
            anonymous = {
                s.pk for s in Study.objects.filter(pk__in=named).select_related("patient") if s.patient.key == s.key
            }
            unmatched = []
            for number, cells in rows:
                try:
                    studies, by_patient = self._studies_of(cells, found, of_patient, anonymous)
                except UserError as error:
                    unmatched.append(Skipped(f"row {number}", str(error)))
                    continue
                for study_id in studies:
                    self._by_study.add(str(study_id), (number, cells, by_patient))
            yield unmatched

    def apply(self) -> Iterator[list[Skipped]]:
        """Writes to the studies. Yields the rows whose report could not be taken, batch by batch."""
        for groups in batches(self._by_study.groups(), BATCH):
            reports, skipped = {}, []
            with transaction.atomic():
                studies = Study.objects.select_related("patient").in_bulk([int(pk) for pk, _ in groups])
                for pk, rows in groups:
                    study = studies[int(pk)]
                    matches = self._nearest(study, [Match(*row) for row in rows])
                    try:
                        if report := self._apply_to(study, matches):
                            reports[study.pk] = report
                    except UserError as error:
                        skipped += [Skipped(f"row {match.number}", str(error)) for match in matches]
                update_studies(studies.values(), [*DETAIL_FIELDS, "date"])
                save_reports(reports, self.remarks)
            self.studies += len(groups)
            yield skipped

    def _studies_of_patients(self, ids: set[str]) -> dict[str, list[Study]]:
        """A public collection's patient keys are its own ids; all others are pseudonyms."""
        keys = {key: patient for patient in ids for key in (patient, patient_pseudonym(patient))}
        studies = defaultdict(list)
        patients = list(self.dataset.patients.filter(key__in=keys))
        for study in Study.objects.filter(patient__in=patients).select_related("patient"):
            studies[keys[study.patient.key]].append(study)
        return studies

    def _studies_of(
        self,
        cells: Cells,
        found: dict[str, dict[str, list[int]]],
        of_patient: dict[str, list[Study]],
        anonymous: set[int],
    ) -> tuple[list[int], bool]:
        """A row that names a study is never spread over its patient's others, even where that study is not found."""
        own = of_patient.get(cells.get("patient", ""), [])
        if stated := [meaning for meaning in STUDY_IDS if meaning in cells]:
            ids = next(filter(None, (found[meaning].get(cells[meaning]) for meaning in stated)), [])
            if not ids:
                raise UserError(f"No study has its {' or '.join(stated)}.")
            if "patient" in cells and not (ids := [pk for pk in ids if pk in anonymous or pk in {s.pk for s in own}]):
                raise UserError("Its study is in the dataset, but under another patient id.")
            if len(ids) > 1:
                raise UserError(f"Several studies have its {stated[0]}. Add a column with the study UID.")
            return ids, False
        if not own:
            raise UserError(
                "No study has its patient id." if "patient" in cells else "It names no study and no patient."
            )
        if cells.keys() & REPORT_COLUMNS:
            if date := self._identifiers(cells).date:
                own = [study for study in own if _true_date(study) == date or (study.date is None and len(own) == 1)]
            if len(own) != 1:
                raise UserError("Its patient id and date do not single out a study. Add the accession number.")
        return [study.pk for study in own], True

    def _nearest(self, study: Study, matches: list[Match]) -> list[Match]:
        """Rows that name the study; else, of a patient's several admissions, the one nearest to it."""
        matches = [match for match in matches if not match.by_patient] or matches
        dates = [self._identifiers(match.cells).date for match in matches]
        if not matches[0].by_patient or (own := _true_date(study)) is None or not any(dates):
            return matches
        nearest = min(abs(date - own) for date in dates if date)
        return [match for match, date in zip(matches, dates, strict=True) if date and abs(date - own) == nearest]

    def _apply_to(self, study: Study, matches: list[Match]) -> str:
        """Sets its details, and returns its report."""
        cells, differing = agreed(match.cells for match in matches)
        self.remarks["Values left out because a study's rows differ on them"] += len(set(differing) - ABOUT_THE_ROW)
        known = self.table.identifiers(cells)
        if known.date and study.date is None and not matches[0].by_patient:
            study.date = known.date + date_shift(study.patient.key)
        known = replace(known, date=_true_date(study) or known.date)
        details = self.table.details(cells, known)
        if details.age is not None and known.date and (year := cells.get("year of that age", "")).isdecimal():
            details.age = min(max(details.age + known.date.year - int(year), 0), OLDEST)
        apply_details(study, details, known)
        if REPORT_COLUMNS & set(differing):
            raise UserError("Several rows give its study different reports, so none was taken. Keep the final one.")
        return without_identifiers(checked_report(report_in(cells)), known)

    def _identifiers(self, cells: Cells) -> Identifiers:
        return self.table.identifiers(cells, remark=False)


def _true_date(study: Study) -> datetime.date | None:
    return study.date - date_shift(study.patient.key) if study.date else None
