"""Giving text files and DICOM SRs to their studies, once all of a source's images are in."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db import transaction

from errors import UserError
from storage.batching import batches
from studies.datasets.lookup import studies_by_alias
from studies.datasets.names import bare_name
from studies.images.dicom_files import read_header
from studies.importing.dicom import headers, structured_reports
from studies.importing.disk_index import DiskIndex
from studies.importing.joining import Joins, lock
from studies.importing.models import Import
from studies.importing.records import Contribution, Skipped
from studies.importing.report_text import identifiers_in, read_report_file
from studies.importing.tree import Tree
from studies.importing.waiting_reports import offer_structured
from studies.models import Alias, ReportVersion, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.registry import Registry
from studies.patients.withdrawals import WITHDRAWN
from studies.reports.versions import new_version

BATCH = 200
REPORT_WORD = re.compile(
    r"[ _.-]?(radiology[ _-]?)?(reports?|findings|befund|rapport|informe|verslag|addendum[ _-]?\d?(?!\d)"
    r"|(?<![a-z])(?:prelim(?:inary)?|final|corrected)(?![a-z]))[ _.-]?"
)
NAMED_STATUSES = {
    "prelim": ReportVersion.Status.PRELIMINARY,
    "final": ReportVersion.Status.FINAL,
    "corrected": ReportVersion.Status.CORRECTED,
}
NO_STUDY = (
    "No imported study is known to be its own. Name a text report after its image, its study's folder or its "
    "accession number, or put it into its study's folder as report.txt."
)
LESS_CLOSE = "Its study has another text file that is named more closely after it."
BY_FOLDER, BY_NAME, BY_NUMBER, BY_PATH = range(1, 5)


@dataclass(frozen=True)
class TextFile:
    path: str
    closeness: int
    is_contested: bool
    """Its name also fits another patient's study."""


class LooseReports:
    def __init__(self, tree: Tree, run: Import, remarks: Counter[str]) -> None:
        self.tree, self.run, self.dataset, self.remarks = tree, run, run.dataset, remarks
        self._texts, self._structured, self._by_study, self._studies_at = (DiskIndex() for _ in range(4))

    def add(self, path: str, is_structured: bool = False) -> None:
        (self._structured if is_structured else self._texts).add("", path)

    def notice_image(self, path: str, study_key: str) -> None:
        """Also for one that was not imported: its report must not go to the study beside it."""
        file = PurePosixPath(bare_name(path).lower())
        places = [f"path:{file}", f"name:{file.name}"]
        places += [place for folder in file.parents for place in (f"path:{folder}", f"name:{folder.name}")]
        for place in places:
            if len(keys := self._studies_at[place]) < 2 and study_key not in keys:
                self._studies_at.add(place, study_key)

    def join(self) -> Iterator[list[Skipped]]:
        """Yields what each batch left out."""
        for paths in batches(self._structured.values(), BATCH):
            yield self._join_structured(paths)
        for paths in batches(self._texts.values(), BATCH):
            yield list(self._match_texts(paths))
        for groups in batches(self._by_study.groups(), BATCH):
            yield self._join_texts({int(pk): [TextFile(*file) for file in files] for pk, files in groups})

    def _join_structured(self, paths: list[str]) -> list[Skipped]:
        reports, skipped = [], []
        for path in paths:
            try:
                document = read_header(self.tree.file(path))
                known = headers.identifiers_of(document)
                version = structured_reports.version_of(document)
                reports.append(Contribution(path, Claim.of(known), [version], identifiers=known))
            except UserError as error:
                skipped.append(Skipped(path, str(error)))
            except Exception:  # pydicom parses a value when it is first asked for, and fails in many ways.
                skipped.append(Skipped(path, "The structured report is damaged. Export it again."))
        return skipped + offer_structured(self.run, reports, self.remarks)

    def _match_texts(self, paths: list[str]) -> Iterator[Skipped]:
        places = {path: self._by_place(path) for path in paths}
        names = {path: REPORT_WORD.sub("", PurePosixPath(bare_name(path).lower()).name) for path in paths}
        numbered = studies_by_alias(self.dataset, Alias.Kind.ACCESSION, names.values())
        numbered |= studies_by_alias(self.dataset, Alias.Kind.UID, names.values())
        by_key = {
            study.key: study for study in self.dataset.studies.filter(key__in={key for _, key in places.values()})
        }
        by_pk = Study.objects.in_bulk([pks[0] for pks in numbered.values()])
        as_ids = {name: Claim.of(Identifiers(patient_id=name)) for name in numbered}
        registry = Registry(self.dataset, list(as_ids.values()))
        for path, (closeness, key) in places.items():
            studies, is_contested = [by_key[key]] if key in by_key else [], False
            if closeness < BY_NUMBER and len(pks := numbered.get(names[path], [])) == 1:
                study = by_pk[pks[0]]
                # One patient's accession number can be another's id, or the name of another's folder.
                rivals = [one for one in studies if one.patient_id != study.patient_id and closeness == BY_NAME]
                namesakes = {patient.pk for patient in registry.with_id(as_ids[names[path]])} - {study.patient_id}
                closeness, studies, is_contested = BY_NUMBER, [study, *rivals], bool(rivals or namesakes)
            if not studies:
                yield Skipped(path, NO_STUDY)
            for study in studies:
                self._by_study.add(str(study.pk), (path, closeness, is_contested))

    def _join_texts(self, files: dict[int, list[TextFile]]) -> list[Skipped]:
        skipped, read = [], []
        for pk, own in files.items():
            closest = max((file.closeness for file in own if not (file.is_contested or _marks(file.path))), default=0)
            for file in own:
                try:
                    if file.closeness < closest and not _marks(file.path):
                        raise UserError(LESS_CLOSE)
                    text = read_report_file(self.tree.file(file.path))
                    read.append((pk, file, _version(file.path, text)))
                except UserError as error:
                    skipped.append(Skipped(file.path, str(error)))
        with transaction.atomic():
            lock(self.dataset)
            studies = Study.objects.in_bulk(list(files))
            heads = [Claim.of(identifiers_in(version.text)) for *_, version in read]
            registry = Registry(self.dataset, heads, studies.values())
            joins = Joins(registry, self.run, self.remarks)
            for pk, file, version in read:
                study = studies[pk]
                contribution = Contribution(file.path, joins.head_of(version.text, study), [version])
                if registry.is_withdrawn(contribution.claim):
                    skipped.append(Skipped(file.path, WITHDRAWN))
                elif file.is_contested:
                    rivals = [studies[other].patient for other, each, *_ in read if each.path == file.path]
                    joins.hold(study, contribution, [], rivals)
                else:
                    joins.offer(study, contribution)
            return skipped + joins.save()

    def _by_place(self, path: str) -> tuple[int, str]:
        """How closely the file's name and folder point at one study, and that study's key."""
        file = PurePosixPath(bare_name(path).lower())
        name = REPORT_WORD.sub("", file.name)
        places = [(BY_PATH, f"path:{file}")]
        if name:
            places += [(BY_PATH, f"path:{file.parent / name}"), (BY_NAME, f"name:{name}")]
        else:
            is_for_reports = bool(REPORT_WORD.fullmatch(file.parent.name))
            places += [(BY_FOLDER, f"path:{folder}") for folder in list(file.parents)[: 1 + is_for_reports]]
        for closeness, place in places:
            if keys := self._studies_at[place]:
                return (closeness, keys[0]) if len(keys) == 1 else (0, "")
        return 0, ""


def _marks(path: str) -> list[str]:
    """What a name such as `A1234_addendum.txt` says of its text."""
    return re.findall(rf"(?<![a-z])(addendum|{'|'.join(NAMED_STATUSES)})", PurePosixPath(path).name.lower())


def _version(path: str, text: str) -> ReportVersion:
    status = next((NAMED_STATUSES[mark] for mark in _marks(path) if mark in NAMED_STATUSES), "")
    return new_version(text, ReportVersion.Source.FILE, status, is_addendum="addendum" in _marks(path))
