"""Studies that a label table makes before their images come. They keep none of its identifiers."""

from collections import Counter
from collections.abc import Mapping

from django.db import transaction

from storage.batching import batches
from studies.datasets.lookup import NAMES_PER_QUERY, hidden_key, may_identify, save_aliases, study_key
from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import alias_digest
from studies.importing.joining import Joins, lock
from studies.importing.records import Contribution
from studies.importing.row_subjects import Subject, claim_of, identifiers_of, name_of, published_patient
from studies.models import Alias, Dataset, Patient, Study
from studies.patients.claims import Claim
from studies.patients.registry import Registry
from studies.splits import split_of


@transaction.atomic
def create_studies(dataset: Dataset, rows: Mapping[str, tuple[str, Subject]]) -> dict[str, int]:
    """From a batch of {key: (origin, subject)}. Returns the id of each key's study, which may be there already."""
    lock(dataset)
    stored = dict(dataset.studies.filter(key__in=rows).values_list("key", "pk"))
    claims = {key: claim_of(subject) for key, (_, subject) in rows.items() if key not in stored}
    patients = {key: published_patient(rows[key][1]) or rows[key][1].get("patient key", key) for key in claims}
    registry = Registry(dataset, list(claims.values()), keys=patients.values())
    joins, made = Joins(registry, None, Counter()), []
    for key, claim in claims.items():
        (origin, subject), study = rows[key], Study(dataset=dataset, key=key)
        study.patient = joins.enrol(study, claim, origin) if claim.keys else registry.keyed(patients[key])
        decisive = published_patient(subject) or identifiers_of(subject).patient or subject.get("patient key")
        study.split = registry.split_of(study.patient, split_of(decisive or study_key(name_of(subject))))
        joins.join(study, Contribution(origin, claim))
        made.append(study)
    joins.save()
    aliases = (alias for study in made for alias in _aliases(study, rows[study.key][1], claims[study.key]))
    save_aliases(dataset, aliases)
    return stored | {study.key: study.pk for study in made}


def _aliases(study: Study, subject: Subject, claim: Claim) -> list[Alias]:
    names = (bare_name(subject[meaning]) for meaning in ("study", "image") if meaning in subject)
    digests = {
        Alias.Kind.ACCESSION: claim.accession,
        Alias.Kind.UID: [claim.study_uid] if claim.study_uid else [],
        Alias.Kind.NAME: [alias_digest(name) for name in names if study_key(name) != study.key],
    }
    return [Alias(study=study, kind=kind, digest=digest) for kind, own in digests.items() for digest in own]


def hide_stored_keys(dataset: Dataset) -> int:
    """Gives pseudonyms to the waiting studies whose keys may be a hospital's numbers. Returns how many."""
    waiting = dataset.studies.filter(images=None, report=None).values_list("pk", "key")
    exposed = [pk for pk, key in waiting.iterator() if may_identify(key)]
    for batch in batches(exposed, NAMES_PER_QUERY):
        with transaction.atomic():
            lock(dataset)
            studies = list(Study.objects.filter(pk__in=batch).select_related("patient"))
            own_patients = [study.patient for study in studies if study.patient.key == study.key]
            Alias.objects.bulk_create(
                [Alias(study=study, kind=Alias.Kind.NAME, digest=alias_digest(study.key)) for study in studies],
                ignore_conflicts=True,
            )
            for study in studies:
                study.key = hidden_key(study.key)
            for patient in own_patients:
                patient.key = hidden_key(patient.key)
            Study.objects.bulk_update(studies, ["key"])
            Patient.objects.bulk_update(own_patients, ["key"])
    return len(exposed)
