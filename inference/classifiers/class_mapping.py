"""Which of a classifier's classes stand for which finding."""

from collections.abc import Iterable, Mapping, Sequence

from errors import UserError
from studies.findings import BUILT_IN, Vocabulary
from studies.labels.finding_names import finding_called


def parse_mapping(entries: Iterable[str], vocabulary: Vocabulary = BUILT_IN) -> dict[str, str]:
    """From entries of the form CLASS=FINDING."""
    mapping = {}
    for entry in filter(str.strip, entries):
        name, _, finding = entry.rpartition("=")
        if not (name.strip() and finding_called(finding, vocabulary)):
            raise UserError(f"{entry!r} maps no class to a finding. Write it like 'Enlarged heart=cardiomegaly'.")
        mapping[name.strip()] = finding_called(finding, vocabulary)
    return mapping


def classes_by_finding(
    classes: Sequence[str], mapping: Mapping[str, str], vocabulary: Vocabulary = BUILT_IN
) -> dict[str, list[int]]:
    """A class that the mapping leaves out stands for the finding of its own name, if there is one."""
    some = ", ".join(map(repr, classes[:15])) + (", …" if len(classes) > 15 else "")
    if unknown := [name for name in mapping if name not in classes]:
        raise UserError(f"The classifier has no class {unknown[0]!r}. Choose from {some}.")
    indices: dict[str, list[int]] = {}
    for index, name in enumerate(classes):
        if finding := mapping.get(name) or finding_called(name, vocabulary):
            indices.setdefault(finding, []).append(index)
    if not indices:
        raise UserError(f"No class is named after a finding ({some}). Map some as CLASS=FINDING, or use a probe.")
    return indices
