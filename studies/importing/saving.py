"""Finding each record of a batch its study, and writing them all in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from studies.datasets.lookup import hidden_key, may_identify, save_aliases
from studies.datasets.lookup import study_key as key_in_label_table
from studies.datasets.names import bare_name, path_endings, public_keys
from studies.datasets.pseudonyms import alias_digest, study_pseudonym
from studies.importing.copies import KnownPixels
from studies.importing.image_rows import save_images
from studies.importing.ingestion import Admitted, study_key
from studies.importing.joining import Joins, lock
from studies.importing.models import FileOutcome, Import
from studies.importing.records import Skipped
from studies.labels.held_rows import hold_labels_of
from studies.models import Alias, Dataset, Image, Report, Study
from studies.patients.claims import aliases_of_number
from studies.patients.registry import Registry
from studies.splits import split_of

KEPT_SPLITS = "Studies that stay in the split that they had, not the one that this source gives"
IN_DISPUTE = "Its study is already in the dataset, under another patient. Settle that, and import it again."


@dataclass
class Saved:
    studies: dict[str, Study]
    """By the key that each record ends up with."""
    skipped: list[Skipped]


@transaction.atomic
def save_studies(run: Import, batch: list[Admitted], own_split: bool, remarks: Counter[str]) -> Saved:
    """A file that turns out not to fit its study is marked as skipped."""
    lock(run.dataset)
    placement = Placement(run, batch, own_split, remarks)
    placed = [(study, one) for one in batch if (study := placement.place(one))]
    skipped = placement.joins.save()
    save_images([(study, file) for study, one in placed for file in one.imported], remarks)
    aliases = [Alias(study=study, kind=kind, digest=digest) for study, one in placed for kind, digest in _aliases(one)]
    save_aliases(run.dataset, aliases)
    return Saved({study.key: study for study, _ in placed}, skipped)


class Placement:
    """A UID, an unchanged file or the same pixels say that it is the same study, and so must the patient.

    An accession number or a name only suggests it, since those are used again: with any difference it is a new study.
    """

    def __init__(self, run: Import, batch: list[Admitted], own_split: bool, remarks: Counter[str]) -> None:
        self.dataset, self.own_split, self.remarks = run.dataset, own_split, remarks
        self.pixels = KnownPixels(self.dataset, batch)
        self.keys_of_alias = _keys_of_aliases(self.dataset, {alias for one in batch for alias in _numbers(one)})
        keys = {key for one in batch for key in (*self._same(one), *self._similar(one), self.pixels.original_of(one))}
        has_content = Exists(Image.objects.filter(study=OuterRef("pk"))) | Exists(
            Report.objects.filter(pk=OuterRef("pk"))
        )
        stored: list[Any] = list(self.dataset.studies.filter(key__in=keys).annotate(has_content=has_content))
        self.studies: dict[str, Study] = {study.key: study for study in stored}
        self.only_labelled = {study.key for study in stored if not study.has_content}
        claims = [one.claim for one in batch] + [one.disputed[0].claim for one in batch if one.disputed]
        published = {one.record.patient_key or one.record.key for one in batch}
        self.registry = Registry(self.dataset, claims, stored, published | {_other_key(one) for one in batch})
        self.joins = Joins(self.registry, run, remarks)

    def place(self, one: Admitted) -> Study | None:
        """The study that the record went to. None if it is held."""
        same, suggested = self._stored(self._same(one)), []
        study = next((each for each in same if not self.registry.patient_differences(one.claim, each)), None)
        if not same:
            suggested = self._suggested(one)
            study = next((each for each in suggested if not self.registry.differences(one.claim, each)), None)
            if original := self.pixels.original_of(one) if not study or study.key in self.only_labelled else "":
                same = self._stored([original])
                study = None if self.registry.patient_differences(one.claim, same[0]) else same[0]
        if same and not study:
            return self._hold(one, same[0])
        if study:
            return self._join(one, study)
        labelled = [each for each in suggested if each.pk and each.key in self.only_labelled]
        study = self._join(one, self._new_study(one))
        if len(labelled) == 1:
            hold_labels_of(labelled[0], study, self.registry.differences(one.claim, labelled[0]), self.joins)
        return study

    def _same(self, one: Admitted) -> Iterator[str]:
        yield from (file.previous.study.key for file in one.imported if file.previous and not file.image)
        for alias in _numbers(one):
            yield from self.keys_of_alias[alias] if alias[0] == Alias.Kind.UID else ()
        if one.is_published or one.known.study_uid:
            yield from (one.record.key, _other_key(one))

    def _similar(self, one: Admitted) -> Iterator[str]:
        if not study_key(one.known):  # A picture that was saved again under its name.
            yield from (file.previous.study.key for file in one.imported if file.previous and not file.header)
        yield from filter(None, (one.record.key, study_key(one.record.identifiers), _other_key(one)))
        for alias in _numbers(one):
            yield from self.keys_of_alias[alias]
        yield from (key for _, name in _names(one) for key in (key_in_label_table(name), hidden_key(name)))

    def _stored(self, keys: Iterator[str] | list[str]) -> list[Study]:
        return [self.studies[key] for key in dict.fromkeys(keys) if key in self.studies]

    def _suggested(self, one: Admitted) -> list[Study]:
        """A file's name or a study's number is enough only for one that waits with its labels."""
        numbered = {
            key for alias in _numbers(one) if alias[0] == Alias.Kind.ACCESSION for key in self.keys_of_alias[alias]
        }
        replaced = {file.previous.study.key for file in one.imported if file.previous}
        own = {one.record.key, study_key(one.record.identifiers), _other_key(one), *numbered, *replaced}
        if self._has_only_a_count(one):
            own = {
                key for key in own if key in replaced or self.pixels.shows(one, key) or not self.pixels.has_images(key)
            }
        return [each for each in self._stored(self._similar(one)) if each.key in own or each.key in self.only_labelled]

    def _has_only_a_count(self, one: Admitted) -> bool:
        """The next export may number its studies from 1 again, and without a patient nothing would contradict that."""
        is_known = one.claim.person.handle or one.known.accession or may_identify(one.known.study_name)
        return bool(one.imported and one.known.study_name and not is_known)

    def _new_study(self, one: Admitted) -> Study:
        key = _other_key(one) if one.record.key in self.studies else one.record.key
        while key in self.studies or (key != one.record.key and self.dataset.studies.filter(key=key).exists()):
            key = study_pseudonym(key)
        study = self.studies[key] = Study(dataset=self.dataset, key=key)
        self.only_labelled.add(key)
        if one.claim.keys:
            study.patient = self.joins.enrol(study, one.claim, one.origin)
        else:
            study.patient = self.registry.keyed(one.record.patient_key or key)
        return study

    def _join(self, one: Admitted, study: Study) -> Study:
        record, is_first = one.record, study.key in self.only_labelled
        self.only_labelled.discard(study.key)
        if is_first and study.pk:
            self._take_over_from_labels(one, study)
        contribution = one.contribution()
        if not one.imported and not is_first:  # Only a row, which no image of its own vouches for.
            self.joins.offer(study, contribution)
        else:
            self.joins.join(study, contribution)
        if one.disputed:
            self.joins.hold(study, *one.disputed)
        given = record.split if self.own_split else ""
        if is_first:
            study.split = given or self.registry.split_of(study.patient, split_of(one.split_name))
        self.remarks[KEPT_SPLITS] += given not in ("", study.split)
        if record.split:
            study.attributes["own split"] = record.split
        for alias in _numbers(one):
            if alias[0] in (Alias.Kind.UID, Alias.Kind.ACCESSION):
                self.keys_of_alias[alias].append(study.key)
        record.key = study.key
        self.pixels.claim(one)
        return study

    def _take_over_from_labels(self, one: Admitted, study: Study) -> None:
        """A label table that came first has made the study, under the name that it knew."""
        is_own_patient = study.patient.key == study.key
        if one.record.key not in self.studies:
            study.key = one.record.key
            self.studies[study.key] = study
        if is_own_patient or one.record.patient_key:
            known = self.registry.person(study.patient)
            self.joins.give(study, self.registry.keyed(one.record.patient_key or study.key))
            self.registry.learn(study.patient, known)

    def _hold(self, one: Admitted, study: Study) -> Study | None:
        """In a clinic, images that nobody has seen come in meanwhile, as a study of their own."""
        differences = self.registry.patient_differences(one.claim, study)
        contribution = one.contribution()
        if not one.imported:
            self.joins.hold(study, contribution, differences)
            return None
        is_new = any(file.image and not self.pixels.has(file.image) for file in one.imported)
        twin = None
        if is_new and self.dataset.clinical:
            one.record.key = _other_key(one)
            twin = self._join(one, self._new_study(one))
        else:
            for file in (file for file in one.imported if file.image):
                file.outcome, file.reason = FileOutcome.SKIPPED, IN_DISPUTE
        self.joins.hold_correction(study, contribution, differences, twin)
        if not twin:
            one.record.key = ""  # So that no text file beside its images reaches the other patient's study.
        return twin


def _other_key(one: Admitted) -> str:
    """For a study whose number another patient, or another day, has taken."""
    whose = one.claim.person.handle or next((file.image.pixel_digest for file in one.files if file.image), "")
    return study_pseudonym(f"{one.record.key}/{whose}/{one.known.date}")


def _keys_of_aliases(dataset: Dataset, aliases: set[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    keys = defaultdict(list)
    # Filtered here, since SQLite would walk the dataset's studies and not the index of digests.
    found = Alias.objects.filter(digest__in={digest for _, digest in aliases}).order_by("study")
    for kind, digest, key, dataset_id in found.values_list("kind", "digest", "study__key", "study__dataset"):
        if dataset_id == dataset.pk:
            keys[kind, digest].append(key)
    return keys


def _names(one: Admitted) -> list[tuple[Alias.Kind, str]]:
    """What a table may call the study, beside its key and the keys of its images."""
    sources = [one.record.identifiers, *(file.header for file in one.imported if file.header)]
    names = [(Alias.Kind.UID, known.study_uid) for known in sources]
    names += [(Alias.Kind.ACCESSION, known.accession) for known in sources]
    names.append((Alias.Kind.NAME, one.known.study_name))
    for file in one.imported:
        if not file.listed.key and (endings := path_endings(file.path)):
            in_collection = (public_keys(file.path) or [""])[0]
            names += [(Alias.Kind.PATH, endings[0]), (Alias.Kind.UID, file.uid), (Alias.Kind.NAME, in_collection)]
            names += [(Alias.Kind.NAME, ending) for ending in endings[1:][-3:]]
    return [(kind, bare_name(name)) for kind, name in dict.fromkeys(names) if name]


def _aliases(one: Admitted) -> set[tuple[str, str]]:
    return {(kind, alias_digest(name)) for kind, name in _names(one)} | set(_numbers(one))


def _numbers(one: Admitted) -> list[tuple[str, str]]:
    """The aliases of the study itself. An image's UID is none, since some systems give one to several images."""
    sources = [one.record.identifiers, *(file.header for file in one.imported if file.header)]
    numbers: list[tuple[str, str]] = [(Alias.Kind.UID, alias_digest(k.study_uid)) for k in sources if k.study_uid]
    return numbers + [(Alias.Kind.ACCESSION, digest) for k in sources for digest in aliases_of_number(k.accession)]
