"""Giving a table's reports, notes and attributes to studies that are already imported."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.db import transaction

from errors import UserError
from storage.batching import batches
from studies.datasets.lookup import is_crowd, patients_own, studies_by_alias, studies_named
from studies.importing.disk_index import DiskIndex
from studies.importing.joining import Joins, lock
from studies.importing.models import Import
from studies.importing.records import Contribution, Skipped
from studies.importing.study_columns import REPORT_COLUMNS
from studies.importing.study_tables import Cells, StudyTable, agreed
from studies.importing.values import OLDEST
from studies.models import Alias, Dataset, ReportVersion, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.registry import Registry, true_date
from studies.patients.withdrawals import WITHDRAWN

BATCH = 200
STUDY_IDS = ("study UID", "accession number", "study")
IDS = (*STUDY_IDS, "patient")
ABOUT_THE_ROW = {
    *IDS, "issuer", "name", "last name", "first name", "date", "time", "ingestion date", "status", "report date",
    "image", "view", "split",
}  # fmt: skip
ByDay = dict[datetime.date | None, list[Study]]


@dataclass(frozen=True)
class AttachedRow:
    number: int
    cells: Cells
    by_patient: bool

    @property
    def origin(self) -> str:
        return f"row {self.number}"


def check_attachable(table: StudyTable) -> None:
    if not table.columns.keys() & IDS:
        raise UserError("No column says whose a row is. Name one Accession Number, Study UID, Study or Patient ID.")
    if not (table.attributes or table.columns.keys() - ABOUT_THE_ROW):
        remedy = f", or name a column to keep: {', '.join(table.left_out)}" if table.left_out else ""
        raise UserError(
            f"The table has only identifiers. Add a column such as Report, Notes, Age, Sex or Race{remedy}."
        )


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
            ids = {meaning: {cells.get(meaning, "") for _, cells in rows} - {""} for meaning in STUDY_IDS}
            found = {
                "study UID": studies_by_alias(self.dataset, Alias.Kind.UID, ids["study UID"]),
                "accession number": studies_by_alias(self.dataset, Alias.Kind.ACCESSION, ids["accession number"]),
                "study": studies_named(self.dataset, ids["study"]),
            }
            claims = [Claim.of(self.table.identifiers(cells)) for _, cells in rows]
            fits = {row[0]: self._named(found, row[1], claim) for row, claim in zip(rows, claims, strict=True)}
            named = Study.objects.in_bulk({pk for pks in fits.values() for pk in pks})
            registry = Registry(self.dataset, claims, named.values())
            by_patient = [claim for (_, cells), claim in zip(rows, claims, strict=True) if not cells.keys() & STUDY_IDS]
            of_patient: dict[int, ByDay] = defaultdict(lambda: defaultdict(list))
            patients = [patient for claim in by_patient for patient in registry.with_id(claim)]
            for study in Study.objects.filter(patient__in=patients).select_related("patient"):
                of_patient[study.patient_id][true_date(study)].append(study)
            unmatched = []
            for (number, cells), claim in zip(rows, claims, strict=True):
                try:
                    if registry.is_withdrawn(claim):
                        raise UserError(WITHDRAWN)
                    if stated := [meaning for meaning in STUDY_IDS if meaning in cells]:
                        studies = [_named_study(registry, claim, [named[pk] for pk in fits[number]], stated)]
                    else:
                        studies = _patients_studies(registry, claim, of_patient, bool(cells.keys() & REPORT_COLUMNS))
                except UserError as error:
                    unmatched.append(Skipped(f"row {number}", str(error)))
                    continue
                for study in studies:
                    self._by_study.add(str(study.pk), (number, cells, not stated))
            yield unmatched

    def _named(self, found: dict[str, dict[str, list[int]]], cells: Cells, claim: Claim) -> list[int]:
        """The studies that the best of its ids fits."""
        for meaning in STUDY_IDS:
            if pks := found[meaning].get(cells.get(meaning, "")):
                return patients_own(self.dataset, pks, cells[meaning], claim.person.handle)
        return []

    def apply(self, run: Import) -> Iterator[list[Skipped]]:
        """Writes to the studies. Yields the rows whose report was not taken, batch by batch."""
        for groups in batches(self._by_study.groups(), BATCH):
            matches = {int(pk): [AttachedRow(*row) for row in rows] for pk, rows in groups}
            claims = {match.number: self._claim(match) for own in matches.values() for match in own}
            skipped: list[Skipped] = []
            with transaction.atomic():
                lock(self.dataset)
                studies = Study.objects.in_bulk(list(matches))
                joins = Joins(Registry(self.dataset, list(claims.values()), studies.values()), run, self.remarks)
                for pk, study in studies.items():
                    agreeing = []
                    for match in matches[pk]:
                        # Each is compared with those before it too, which may be the first to name anybody.
                        if differences := joins.registry.differences(claims[match.number], study):
                            joins.hold(study, self._contribution(study, [match], skipped), differences)
                        else:
                            joins.join(study, Contribution(match.origin, claims[match.number]))
                            agreeing.append(match)
                    if agreeing:
                        joins.join(study, self._contribution(study, self._nearest(study, agreeing), skipped))
                        self.studies += 1
                skipped += joins.save()
            yield skipped

    def _identifiers(self, match: AttachedRow) -> Identifiers:
        """The date of a row that is about a patient is not that of each of their studies."""
        known = self.table.identifiers(match.cells)
        return replace(known, dates=(), time=None) if match.by_patient else known

    def _claim(self, match: AttachedRow) -> Claim:
        return Claim.of(self._identifiers(match))

    def _nearest(self, study: Study, matches: list[AttachedRow]) -> list[AttachedRow]:
        """Rows that name the study; else, of a patient's several admissions, the one nearest to it."""
        matches = [match for match in matches if not match.by_patient] or matches
        if not matches[0].by_patient or (own := true_date(study)) is None:
            return matches
        dates = (
            self.table.dates(one.cells, "ingestion date") or self.table.dates(one.cells, "date") for one in matches
        )
        distances = [abs(days[0] - own) if len(days) == 1 else None for days in dates]
        nearest = min((distance for distance in distances if distance is not None), default=None)
        return [match for match, distance in zip(matches, distances, strict=True) if distance == nearest]

    def _contribution(self, study: Study, matches: list[AttachedRow], skipped: list[Skipped]) -> Contribution:
        cells, differing = agreed(match.cells for match in matches)
        lost = [name for name in differing if name not in ABOUT_THE_ROW | REPORT_COLUMNS and "left out:" not in name]
        self.remarks["Values left out because a study's rows differ on them"] += len(lost)
        known, day = self._identifiers(matches[0]), true_date(study)
        details = self.table.details(cells, replace(known, dates=(day,)) if day else known)
        if details.age is not None and day and (year := cells.get("year of that age", "")).isdecimal():
            details.age = min(max(details.age + day.year - int(year), 0), OLDEST)
        versions = []
        try:
            versions = self.table.versions((match.cells for match in matches), ReportVersion.Source.TABLE, _no_file)
        except UserError as error:
            skipped += [Skipped(match.origin, str(error)) for match in matches]
        return Contribution(matches[0].origin, Claim.of(known), versions, details, identifiers=known)


def _named_study(registry: Registry, claim: Claim, studies: list[Study], stated: list[str]) -> Study:
    """A row that names a study is never spread over its patient's others, even where that study is not found."""
    if not studies:
        raise UserError(f"No study has its {' or '.join(stated)}.")
    fitting = [study for study in studies if not registry.differences(claim, study)] or studies
    if len(fitting) > 1 or (is_crowd(studies) and not claim.person.handle):
        raise UserError(f"Several studies have its {stated[0]}. Add a column with the study UID.")
    return fitting[0]


def _patients_studies(registry: Registry, claim: Claim, of_patient: dict[int, ByDay], has_report: bool) -> list[Study]:
    if not claim.person.id:
        raise UserError("It names no study and no patient.")
    if not (patients := registry.fitting(claim) or registry.with_id(claim)):
        raise UserError("No study has its patient id.")
    if len(patients) > 1:
        raise UserError(
            "Several patients have its patient id. Add a column with the issuer, the name or the birth date."
        )
    by_day = of_patient[patients[0].pk]
    is_dated = has_report and claim.dates and by_day.keys() != {None}
    own = [study for day in (claim.dates if is_dated else by_day) for study in by_day.get(day, ())]
    if has_report and len(own) != 1:
        raise UserError("Its patient id and date do not single out a study. Add the accession number.")
    return own


def _no_file(path: str) -> str:
    raise UserError("Its report is a path or an address. An attached table must hold the text itself.")
