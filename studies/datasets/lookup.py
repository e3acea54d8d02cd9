"""Finding studies by what a table calls them: key, image name or path, accession number or DICOM UID."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sized
from typing import Any

from django.db.models import QuerySet

from storage.batching import batches
from studies.datasets.models import Alias, Dataset, Study
from studies.datasets.names import DICOM_UID, bare_name, path_endings, public_keys
from studies.datasets.pseudonyms import alias_digest, is_patient_pseudonym, study_pseudonym
from studies.images.models import Image
from studies.patients.claims import aliases_of_number
from studies.patients.person import LONG_NUMBER

NAMES_PER_QUERY = 500
CROWD = 20
"""A name that so many studies have, such as `1` or `IM0001`, is kept for further ones only within their patient."""
PUBLISHED_NUMBER = re.compile(r"5\d{7}|\d{30,}")
"""The study ids of MIMIC-CXR and PadChest."""


def study_key(name: str) -> str:
    """The key that a study of this name gets, whether its labels or its images come first."""
    if keys := public_keys(name):
        return keys[0]
    name = bare_name(name)
    return study_pseudonym(name) if DICOM_UID.fullmatch(name) else name


def hidden_key(name: str) -> str:
    """In place of that key, for a study whose labels come first under a name that must not be kept."""
    return study_pseudonym(f"waiting/{study_key(name)}")


def may_identify(key: str) -> bool:
    """Whether it looks like a hospital's number, and not like a pseudonym or a published collection's key."""
    is_published = public_keys(key) or PUBLISHED_NUMBER.fullmatch(key)
    return bool(LONG_NUMBER.search(key)) and not (is_published or is_patient_pseudonym(key))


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


def is_crowd(ids: Sized) -> bool:
    return len(ids) >= CROWD


def patients_own(dataset: Dataset, ids: list[int], name: str, handle: str) -> list[int]:
    """Of a crowd of studies that the name fits, those of the patient with this handle, if there are any."""
    if not (handle and is_crowd(ids)):
        return ids
    further = Alias.objects.filter(digest__in=[_patients_digest(handle, one) for one in aliases_of_number(name)])
    first = (pk for pk, own in Study.objects.filter(pk__in=ids).values_list("pk", "patient__handle") if own == handle)
    return sorted({*first, *(pk for (pk,) in _within(dataset, further))}) or ids


def save_aliases(dataset: Dataset, aliases: Iterable[Alias]) -> None:
    """Their studies' patients must be loaded. No name gets more than a crowd, so that looking one up stays quick."""
    aliases, holders = list(aliases), defaultdict(set)
    stored = Alias.objects.filter(digest__in={alias.digest for alias in aliases})
    for kind, digest, pk in _within(dataset, stored, "kind", "digest"):
        holders[kind, digest].add(pk)
    kept = []
    for alias in aliases:
        own, handle = holders[alias.kind, alias.digest], alias.study.patient.handle
        if not is_crowd(own):
            own.add(alias.study.pk)
            kept.append(alias)
        elif handle and alias.study.pk not in own:
            kept.append(Alias(study=alias.study, kind=Alias.Kind.NAME, digest=_patients_digest(handle, alias.digest)))
    Alias.objects.bulk_create(kept, ignore_conflicts=True)


def _patients_digest(handle: str, digest: str) -> str:
    return alias_digest(f"{handle}/{digest}")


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
