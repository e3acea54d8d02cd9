"""Finding studies by what a table calls them: key, image name or path, accession number or DICOM UID."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from jobs.batching import batches
from jobs.errors import UserError
from studies.datasets.models import Alias, Dataset, Patient, Study
from studies.datasets.names import DICOM_UID, bare_name, path_endings, public_keys
from studies.datasets.pseudonyms import alias_digest, patient_pseudonym, study_pseudonym
from studies.images.models import Image
from studies.patients.claims import aliases_of_number
from studies.splits import split_of

NAMES_PER_QUERY = 500
LONGEST_KEY = 255


def study_key(name: str) -> str:
    """The key that a study of this name gets, whether its labels or its images come first."""
    if keys := public_keys(name):
        return keys[0]
    name = bare_name(name)
    return study_pseudonym(name) if DICOM_UID.fullmatch(name) else name


def checked_key(name: str) -> str:
    if not 0 < len(key := study_key(name)) <= LONGEST_KEY:
        raise UserError(f"{name[:60]!r} cannot name a study. Use names of 1 to {LONGEST_KEY} characters.")
    return key


def find_studies(dataset: Dataset, names: Iterable[str]) -> dict[str, int]:
    """The id of the study that each name means. A name that fits no study, or several, is left out."""
    return {name: ids[0] for name, ids in studies_named(dataset, names).items() if len(ids) == 1}


def studies_named(dataset: Dataset, names: Iterable[str]) -> dict[str, list[int]]:
    """The ids of all studies that each name fits."""
    found: dict[str, list[int]] = {}
    for batch in batches(dict.fromkeys(names), NAMES_PER_QUERY):
        for search in (_by_key, _by_image, _by_alias):
            found |= search(dataset, [name for name in batch if name not in found])
    return found


def studies_by_alias(dataset: Dataset, kind: Alias.Kind, names: Iterable[str]) -> dict[str, list[int]]:
    """The ids of the studies that have each accession number or UID. Pass a batch of names, not a whole table."""
    digests = {name: aliases_of_number(name) for name in names if name}
    ids = studies_by_digest(dataset, kind, [digest for own in digests.values() for digest in own])
    return {name: found for name, own in digests.items() if (found := next(filter(None, map(ids.get, own)), None))}


def studies_by_digest(dataset: Dataset, kind: Alias.Kind, digests: Iterable[str]) -> dict[str, list[int]]:
    ids = defaultdict(list)
    for digest, pk in _within(dataset, Alias.objects.filter(kind=kind, digest__in=set(digests)), "digest"):
        ids[digest].append(pk)
    return dict(ids)


@transaction.atomic
def create_studies(dataset: Dataset, patients: Mapping[str, str]) -> dict[str, int]:
    """Makes studies without images from {name: its patient's id, or ""}. Returns each name's study id."""
    found: dict[str, int] = {}
    for batch in batches(patients, NAMES_PER_QUERY):
        keys = {name: checked_key(name) for name in batch}
        people = {name: _patient_of(name, bare_name(patients[name])) for name in batch}
        ids = patient_ids(dataset, [key for key, _ in people.values()])
        studies = [
            Study(dataset=dataset, key=keys[name], patient_id=ids[key], split=split_of(original))
            for name, (key, original) in people.items()
        ]
        Study.objects.bulk_create(studies, ignore_conflicts=True)
        found |= {name: pks[0] for name, pks in _by_key(dataset, batch).items()}
    return found


def patient_ids(dataset: Dataset, keys: Iterable[str]) -> dict[str, int]:
    """The row of each patient key, made if it is new."""
    keys = list(dict.fromkeys(keys))
    Patient.objects.bulk_create([Patient(dataset=dataset, key=key) for key in keys], ignore_conflicts=True)
    return dict(dataset.patients.filter(key__in=keys).values_list("key", "pk"))


def _patient_of(name: str, patient: str) -> tuple[str, str]:
    """The patient's key, and the name that decides their split."""
    if (keys := public_keys(name)) and keys[1]:
        return keys[1], keys[1]
    return (patient_pseudonym(patient), patient) if patient else (study_key(name), study_key(name))


def _by_key(dataset: Dataset, names: list[str]) -> dict[str, list[int]]:
    keys = {name: (name.strip(), study_key(name)) for name in names}
    ids = dict(dataset.studies.filter(key__in={key for both in keys.values() for key in both}).values_list("key", "pk"))
    return {name: [pk] for name, (exact, key) in keys.items() if (pk := ids.get(exact) or ids.get(key))}


def _by_image(dataset: Dataset, names: list[str]) -> dict[str, list[int]]:
    keys = {name: bare_name(name).rpartition("/")[2] for name in names}
    ids = defaultdict(list)
    for key, pk in _within(dataset, Image.objects.filter(key__in=keys.values()), "key"):
        ids[key].append(pk)
    return {name: ids[key] for name, key in keys.items() if key in ids}


def _by_alias(dataset: Dataset, names: list[str]) -> dict[str, list[int]]:
    digests = {name: [alias_digest(part) for part in (*path_endings(name), study_key(name))] for name in names}
    aliases = Alias.objects.filter(digest__in={d for own in digests.values() for d in own})
    whole, paths = defaultdict(set), defaultdict(set)
    for digest, kind, pk in _within(dataset, aliases, "digest", "kind"):
        whole[digest].add(pk)
        if kind == Alias.Kind.PATH:
            paths[digest].add(pk)
    # A longer path means the file that it ends with; but `b/1.png` is not `a/1.png`, though both are `1.png`.
    matches = {name: [whole[own[0]], *(paths[d] for d in own[1:-1]), whole[own[-1]]] for name, own in digests.items()}
    return {name: sorted(ids) for name, sets in matches.items() if (ids := next(filter(None, sets), None))}


def _within(dataset: Dataset, rows: QuerySet[Any], *fields: str) -> list[list[Any]]:
    """The fields and the study id of the dataset's rows. Told the dataset, SQLite would walk all its studies."""
    return [values for own, *values in rows.values_list("study__dataset", *fields, "study") if own == dataset.pk]
