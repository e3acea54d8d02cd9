"""Giving text files and DICOM SRs to their studies, once all of a source's images are in."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from jobs.batching import batches
from jobs.errors import UserError
from studies.datasets.lookup import studies_by_alias
from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import patient_pseudonym
from studies.images.dicom_files import is_dicom, read_header
from studies.importing.dicom import headers, structured_reports
from studies.importing.disk_index import DiskIndex
from studies.importing.records import Identifiers, Skipped
from studies.importing.report_text import read_report_file, without_identifiers
from studies.importing.tree import Tree
from studies.models import Alias, Dataset, Study

BATCH = 200
REPORT_WORD = re.compile(r"[ _.-]?(radiology[ _-]?)?(reports?|findings|befund|rapport|informe|verslag)[ _.-]?")
NO_STUDY = (
    "No imported study is known to be its own. Name a text report after its image, its study's folder or its "
    "accession number, or put it into its study's folder as report.txt."
)


class LooseReports:
    def __init__(self, tree: Tree, dataset: Dataset) -> None:
        self.tree, self.dataset = tree, dataset
        self.count = 0
        self._paths, self._by_study, self._studies_at, self._file_of = (DiskIndex() for _ in range(4))

    def add(self, path: str) -> None:
        self.count += 1
        self._paths.add("", path)

    def notice_image(self, path: str, study_key: str) -> None:
        """Also for one that was not imported: its report must not go to the study beside it."""
        self._file_of.add(study_key, path)
        file = PurePosixPath(bare_name(path).lower())
        places = [f"path:{file}", f"name:{file.name}"]
        places += [place for folder in file.parents for place in (f"path:{folder}", f"name:{folder.name}")]
        for place in places:
            if len(keys := self._studies_at[place]) < 2 and study_key not in keys:
                self._studies_at.add(place, study_key)

    def match(self) -> Iterator[list[Skipped]]:
        """Reads every report and finds its study. Yields what each batch left out."""
        for paths in batches(self._paths.values(), BATCH):
            skipped, structured = [], {}
            for path in paths:
                try:
                    if is_dicom(self.tree.file(path)):
                        structured[path] = self._structured(path)
                except UserError as error:
                    skipped.append(Skipped(path, str(error)))
            texts = [path for path in paths if path not in structured and path not in {one.path for one in skipped}]
            yield [*skipped, *self._match_structured(structured), *self._match_texts(texts)]

    def chosen(self) -> Iterator[tuple[int, str, list[Skipped]]]:
        """Each study's id with its report, and the other reports that claimed it."""
        for study_id, candidates in self._by_study.groups():
            (_, _, text), *others = sorted(candidates, reverse=True, key=lambda candidate: candidate[0])
            reason = "Its study has another report that is verified, later, or more closely named."
            yield int(study_id), text, [Skipped(path, reason) for _, path, other in others if other != text]

    def _structured(self, path: str) -> tuple[Identifiers, str, str]:
        document = read_header(self.tree.file(path))
        try:
            identifiers, text = headers.identifiers_of(document), structured_reports.report_text(document)
        except UserError:
            raise
        except Exception as error:  # pydicom parses a value when it is first asked for, and fails in many ways.
            raise UserError("The structured report is damaged. Export it again.") from error
        return identifiers, structured_reports.precedence(document), without_identifiers(text, identifiers)

    def _match_structured(self, reports: dict[str, tuple[Identifiers, str, str]]) -> Iterator[Skipped]:
        known = [identifiers for identifiers, _, _ in reports.values()]
        by_uid = studies_by_alias(self.dataset, Alias.Kind.UID, [one.study_uid for one in known])
        by_accession = studies_by_alias(self.dataset, Alias.Kind.ACCESSION, [one.accession for one in known])
        ids = {pk for found in (*by_uid.values(), *by_accession.values()) for pk in found[:1]}
        patients = dict(Study.objects.filter(pk__in=ids).values_list("pk", "patient__key"))
        for path, (identifiers, precedence, text) in reports.items():
            found = by_uid.get(identifiers.study_uid) or by_accession.get(identifiers.accession, [])
            if len(found) != 1:
                yield Skipped(path, "A structured report, but no one imported study has its UID or accession number.")
            elif identifiers.patient_id and patients[found[0]] != patient_pseudonym(identifiers.patient_id):
                yield Skipped(path, "A structured report whose patient id is not that of its study's images.")
            else:
                self._by_study.add(str(found[0]), (f"sr{precedence}", path, text))

    def _match_texts(self, paths: list[str]) -> Iterator[Skipped]:
        claims = {path: self._claim_by_place(path) for path in paths}
        ids = dict(self.dataset.studies.filter(key__in={key for _, key in claims.values()}).values_list("key", "pk"))
        names = {path: REPORT_WORD.sub("", PurePosixPath(bare_name(path).lower()).name) for path in paths}
        by_number = studies_by_alias(self.dataset, Alias.Kind.ACCESSION, names.values())
        by_number |= studies_by_alias(self.dataset, Alias.Kind.UID, names.values())
        keys = dict(Study.objects.filter(pk__in={found[0] for found in by_number.values()}).values_list("pk", "key"))
        for path, (closeness, key) in claims.items():
            study_id = ids.get(key)
            if closeness < 3 and len(found := by_number.get(names[path], [])) == 1:
                closeness, study_id, key = 3, found[0], keys[found[0]]
            try:
                if study_id is None:
                    raise UserError(NO_STUDY)
                text = without_identifiers(read_report_file(self.tree.file(path)), self._identifiers_of(key))
                self._by_study.add(str(study_id), (str(closeness), path, text))
            except UserError as error:
                yield Skipped(path, str(error))

    def _claim_by_place(self, path: str) -> tuple[int, str]:
        """How closely the file's name and folder point at one study, and that study's key."""
        file = PurePosixPath(bare_name(path).lower())
        name = REPORT_WORD.sub("", file.name)
        places = [(4, f"path:{file}")]
        if name:
            places += [(4, f"path:{file.parent / name}"), (2, f"name:{name}")]
        else:
            places += [(1, f"path:{folder}") for folder in list(file.parents)[: 2 if _is_for_reports(file) else 1]]
        for closeness, place in places:
            if keys := self._studies_at[place]:
                return (closeness, keys[0]) if len(keys) == 1 else (0, "")
        return 0, ""

    def _identifiers_of(self, study_key: str) -> Identifiers:
        for path in map(self.tree.file, self._file_of[study_key]):
            if is_dicom(path):
                return headers.identifiers_of(read_header(path))
        return Identifiers()


def _is_for_reports(file: PurePosixPath) -> bool:
    return bool(REPORT_WORD.fullmatch(file.parent.name))
