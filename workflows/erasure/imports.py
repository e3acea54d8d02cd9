"""What an import keeps of a patient beside their studies: paths, and the files that wait with one that is held back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from django.db.models import Q

from storage.batching import batches
from studies.datasets.names import bare_name
from studies.importing.models import FileOutcome, Import
from studies.importing.sources import own_incoming_folder
from studies.importing.tree import real_path, storable
from workflows.deletion.dependents import IDS_PER_QUERY
from workflows.erasure.recognising import Recogniser, is_table

FORGOTTEN = "(erased with a patient)"
GIVEN_UP = "It was held back, but its source went with an erased patient. Import it again."
DECIDED_BY_A_PERSON = (FileOutcome.HELD, FileOutcome.REJECTED)


@dataclass
class InImport:
    """The patient's part of one import."""

    run: Import
    paths: set[str] = field(default_factory=set)
    """Of the rows that are theirs, or that name them."""
    held: int = 0
    """How many of their images it holds back."""
    copies: list[Path] = field(default_factory=list)
    """Their files in the home, kept there for the sake of a held one."""
    brought_them: bool = False
    loses_source: bool = False
    """Its path names them, or a table that other files need lists them."""
    is_theirs_alone: bool = False

    def __bool__(self) -> bool:
        return bool(self.paths or self.copies or self.loses_source or self.is_theirs_alone)


def learn_from_sources(runs: Iterable[Import], image_ids: set[int], patient: Recogniser) -> None:
    """A research dataset may not know the name that its paths spell out, but an original's header does."""
    for run in runs:
        own = run.files.filter(Q(image__in=image_ids) | Q(handle__in=patient.handles, outcome__in=DECIDED_BY_A_PERSON))
        for path in own.values_list("path", flat=True)[:1]:
            patient.is_their_dicom(_file(run, path))


def find_in_import(run: Import, image_ids: set[int], patient: Recogniser) -> InImport:
    found = InImport(run)
    theirs, others_folders = _own_rows(found, image_ids, patient)
    stems = set(map(bare_name, theirs))
    folders = {folder for path in theirs for folder in _folders_of(path)} - others_folders

    def is_beside_theirs(path: str) -> bool:
        return bare_name(path) in stems or not folders.isdisjoint(_folders_of(path))

    for path, outcome, reason in run.files.values_list("path", "outcome", "reason").iterator():
        is_only_listed = outcome == FileOutcome.SKIPPED and (is_beside_theirs(path) or patient.may_name(path))
        if path in theirs or is_only_listed or patient.names(f"{path} {reason}"):
            found.paths.add(path)

    root = real_path(Path(), run.folder)
    if own_incoming_folder(root):
        for file in filter(Path.is_file, root.rglob("*")):
            path = storable(str(file.relative_to(root)))
            if is_table(file):
                found.loses_source |= bool(theirs) or patient.is_in(file)
            elif path in found.paths or is_beside_theirs(path) or patient.is_in(file):
                found.copies.append(file)
    found.brought_them = bool(theirs)
    found.is_theirs_alone = not others_folders and (bool(theirs) or patient.may_name(run.source))
    found.loses_source |= patient.names(run.source)
    return found


def forget(found: InImport) -> None:
    """Within the erasure's transaction. Originals that no held file needs afterwards count as abandoned."""
    run = found.run
    if found.is_theirs_alone:
        Import.objects.filter(pk=run.pk).delete()
        return
    for paths in batches(found.paths, IDS_PER_QUERY):
        run.files.filter(path__in=paths).delete()
    changes = {"arguments": run.arguments | {"release": [], "reject": []}} if "release" in run.arguments else {}
    if found.loses_source:
        run.files.filter(outcome=FileOutcome.HELD).update(outcome=FileOutcome.SKIPPED, reason=GIVEN_UP)
        changes = {"source": FORGOTTEN, "folder": FORGOTTEN, "arguments": {}}
    elif found.copies and _is_unpacked(run):  # Each decision would unpack the patient again.
        changes = {"source": run.folder, "arguments": changes["arguments"] | {"source": run.folder}}
    Import.objects.filter(pk=run.pk).update(**changes)
    for copy in found.copies:
        copy.unlink(missing_ok=True)
        _remove_emptied_folders(copy)


def _own_rows(found: InImport, image_ids: set[int], patient: Recogniser) -> tuple[set[str], set[str]]:
    """The paths of their images, and the folders that hold another patient's: "." for any at all."""
    theirs, others_folders = set[str](), set[str]()
    for path, outcome, image, handle in found.run.files.values_list("path", "outcome", "image", "handle").iterator():
        by_header = patient.is_their_dicom(_file(found.run, path)) if outcome in DECIDED_BY_A_PERSON else None
        if image in image_ids or (not image and (handle in patient.handles if by_header is None else by_header)):
            theirs.add(path)
            found.held += outcome == FileOutcome.HELD
        elif outcome != FileOutcome.SKIPPED:
            others_folders.update(".", _folders_of(path))
    return theirs, others_folders


def _file(run: Import, path: str) -> Path:
    return real_path(real_path(Path(), run.folder), path)


def _folders_of(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents][:-1]


def _is_unpacked(run: Import) -> bool:
    return Path(run.folder).name.startswith("unpacked-")


def _remove_emptied_folders(file: Path) -> None:
    """Their names may be the patient's."""
    for folder in file.parents:
        if folder == own_incoming_folder(file) or any(folder.iterdir()):
            return
        folder.rmdir()
