"""Patients who were erased, remembered only well enough to keep them out of later imports."""

from collections.abc import Iterable, Sequence

from django.db.models import Q, QuerySet

from studies.datasets.models import Alias, Dataset, Patient, Withdrawal, WithdrawnName
from studies.datasets.pseudonyms import alias_digest
from studies.images.models import Image
from studies.patients.claims import Claim
from studies.patients.person import Person

EVERY_DATASET = ""
WITHDRAWN = "Its patient has withdrawn, and was erased."


def withdraw(patient: Patient, dataset_name: str) -> None:
    """Also remembers what their studies were called, for a table that names no patient."""
    withdrawal, _ = Withdrawal.objects.update_or_create(
        digest=alias_digest(patient.key),
        dataset_name=dataset_name,
        issuer=Person.from_json(patient.person).issuer,
        defaults={"handle": patient.handle} if patient.handle else {},
    )
    aliases = Alias.objects.filter(study__patient=patient, kind__in=(Alias.Kind.ACCESSION, Alias.Kind.UID))
    pixels = (
        Image.objects.filter(study__patient=patient).exclude(pixel_digest="").values_list("pixel_digest", flat=True)
    )
    names = {*aliases.values_list("digest", flat=True), *map(alias_digest, pixels)}
    names |= set(map(alias_digest, patient.studies.values_list("key", flat=True)))
    WithdrawnName.objects.bulk_create(
        [WithdrawnName(withdrawal=withdrawal, digest=name) for name in names], ignore_conflicts=True
    )


def withdraw_unstored(claim: Claim, dataset_name: str) -> None:
    """For somebody of whom the dataset has no study, since their files were held back or their import failed."""
    digest, issuer = alias_digest(claim.keys[0]), claim.person.issuer
    Withdrawal.objects.update_or_create(
        digest=digest, dataset_name=dataset_name, issuer=issuer, defaults={"handle": claim.person.handle}
    )


def withdrawals_of(claim: Claim) -> QuerySet[Withdrawal]:
    named = Q(digest__in=[alias_digest(key) for key in (*claim.keys, claim.public_key)])
    withdrawals = Withdrawal.objects.filter(named | Q(handle__in={claim.person.handle} - {""}))
    return withdrawals.filter(issuer__in=("", claim.person.issuer)) if claim.person.issuer else withdrawals


def readmit(claim: Claim, dataset_names: Iterable[str] | None) -> int:
    """Without names, from wherever the patient withdrew. Returns how many withdrawals that ended."""
    withdrawals = withdrawals_of(claim)
    if dataset_names is not None:
        withdrawals = withdrawals.filter(dataset_name__in=dataset_names)
    return withdrawals.delete()[1].get(Withdrawal._meta.label, 0)


def withdrawn_among(claims: Sequence[Claim], dataset: Dataset) -> set[Claim]:
    """Those that name an erased patient or, naming nobody, an erased study."""
    own = Withdrawal.objects.filter(dataset_name__in=(EVERY_DATASET, dataset.name))
    if not own.exists():
        return set()
    keys = {claim: set(map(alias_digest, claim.keys)) for claim in claims}
    handles = {claim.person.handle for claim in claims} - {""}
    found = list(own.filter(Q(handle__in=handles) | Q(handle="", digest__in=set().union(*keys.values()))))
    erased = _withdrawn_digests((name for claim in claims for name in (claim.study_uid, *claim.accession)), dataset)

    def is_withdrawn(claim: Claim) -> bool:
        if not claim.person.id and erased.intersection((claim.study_uid, *claim.accession)):
            return True
        return any(
            (one.handle == claim.person.handle if one.handle else one.digest in keys[claim])
            and (one.issuer == claim.person.issuer or not (one.issuer and claim.person.issuer))
            for one in found
        )

    return set(filter(is_withdrawn, claims))


def withdrawn_names(names: Iterable[str], dataset: Dataset) -> set[str]:
    """Of keys of studies or patients, and digests of pixels: those that went with an erased patient."""
    digests = {alias_digest(name): name for name in names if name}
    own = Withdrawal.objects.filter(digest__in=digests, handle="", dataset_name__in=(EVERY_DATASET, dataset.name))
    return {
        digests[digest] for digest in (*own.values_list("digest", flat=True), *_withdrawn_digests(digests, dataset))
    }


def _withdrawn_digests(digests: Iterable[str], dataset: Dataset) -> set[str]:
    names = WithdrawnName.objects.filter(
        digest__in=set(digests), withdrawal__dataset_name__in=(EVERY_DATASET, dataset.name)
    )
    return set(names.values_list("digest", flat=True))
