"""A campaign's life: opening it, readers joining and locking, and closing. Each keeps cases and blindings in step."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone

from accounts.models import User
from accounts.roles import Role, holds
from accounts.users import save_user
from annotation.campaigns.allocation import allocate
from annotation.campaigns.models import Assignment, Campaign, Case, Invitation, Reader
from annotation.campaigns.protocols import protocol_of
from errors import UserError
from studies.grants import admit_reader, grant_images
from studies.models import Blinding, Dataset
from studies.patients.blinding import blind

LONGEST_NAME = 80
LARGEST_SEED = 2**31 - 1
MOST_READERS_PER_CASE = 100
AnyCampaign = TypeVar("AnyCampaign", bound=Campaign)


def users_named(usernames: Iterable[str]) -> list[User]:
    users = []
    for username in usernames:
        if (user := User.objects.filter(username=username).first()) is None:
            raise UserError(f"There is no user {username!r}. Invite them by link.")
        users.append(user)
    return users


def unused_name(stem: str) -> str:
    taken = set(Campaign.objects.filter(name__startswith=stem).values_list("name", flat=True))
    return next(name for number in count(1) if (name := f"{stem}-{number}") not in taken)


def check_settings(campaign: Campaign) -> None:
    if not 0 < len(campaign.name.strip()) <= LONGEST_NAME or "/" in campaign.name:
        raise UserError(f"Give it a name of at most {LONGEST_NAME} characters, without a slash.")
    if Campaign.objects.filter(name=campaign.name).exists():
        raise UserError(f"The name {campaign.name!r} is taken. Choose another.")
    if not 0 <= campaign.seed <= LARGEST_SEED:
        raise UserError(f"The seed must lie between 0 and {LARGEST_SEED}.")
    if campaign.readers_per_case is not None and not 1 <= campaign.readers_per_case <= MOST_READERS_PER_CASE:
        raise UserError(f"A case needs between 1 and {MOST_READERS_PER_CASE} readers.")


@transaction.atomic
def open_campaign(campaign: AnyCampaign, cases: Sequence[Case], users: Iterable[User]) -> AnyCampaign:
    try:
        campaign.save()
    except IntegrityError:
        raise UserError(f"The name {campaign.name!r} was taken just now. Choose another.") from None
    for case in cases:
        case.campaign = campaign
    Case.objects.bulk_create(cases, batch_size=1000)
    add_readers(campaign, users)
    return campaign


@transaction.atomic
def add_readers(campaign: Campaign, users: Iterable[User]) -> None:
    """A reader is blinded to the whole sample, since any case that is still unread may come to them later."""
    _hold_open(campaign)
    protocol = protocol_of(campaign)
    for user in users:
        if not holds(user, Role.RADIOLOGIST):
            raise UserError(f"{user} is no radiologist. Send them an invitation, which gives the role.")
        if first := protocol.qualification_for(user):
            add_readers(first, [user])
            continue
        admit_reader(user, campaign.dataset)
        _, is_new = Reader.objects.get_or_create(campaign=campaign, user=user)
        if is_new and (reason := protocol.blinding_reason):
            blind([user.pk], list(campaign.cases.values_list("study", flat=True)), reason)
    share_out(campaign)
    protocol.after_change()


def add_cases(campaign: Campaign, cases: Sequence[Case]) -> None:
    """The caller holds the campaign."""
    Case.objects.bulk_create(cases, batch_size=1000)
    if reason := protocol_of(campaign).blinding_reason:
        users = campaign.readers.filter(locked=None).values_list("user", flat=True)
        blind(list(users), [case.study_id for case in cases], reason)
    share_out(campaign)


@transaction.atomic
def invite(campaign: Campaign) -> Invitation:
    _hold_open(campaign)
    return campaign.invitations.create()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Makes the user, who may be new and unsaved, a radiologist and a reader."""
    deleted, _ = Invitation.objects.valid().filter(pk=invitation.pk).delete()
    if not deleted:
        raise UserError("This link has been used. Ask for a new one.")
    if user.pk is None:
        user.save()  # With the password that they chose, which `save_user` would void.
    user.is_radiologist = True
    save_user(user, by=user)
    add_readers(invitation.campaign, [user])


@transaction.atomic
def lock_answers(reader: Reader) -> None:
    """For good: the reader's blinding lifts, and the cases that they did not submit go to the others."""
    campaign, protocol = reader.campaign, protocol_of(reader.campaign)
    campaign.lock()
    if campaign.closed or not Reader.objects.filter(pk=reader.pk, locked=None).update(locked=timezone.now()):
        return
    reader.assignments.filter(reading=None, answers={}).delete()
    Blinding.objects.filter(user=reader.user, reason=protocol.blinding_reason).delete()
    share_out(campaign)
    protocol.after_change()


@transaction.atomic
def close(campaign: Campaign) -> None:
    """For good, since it lifts every reader's blinding."""
    campaign.lock()
    if campaign.closed:
        return
    list(campaign.readers.select_for_update(no_key=True))  # Answers that are being saved land first.
    campaign.closed = timezone.now()
    campaign.save(update_fields=["closed"])
    for qualification in Campaign.objects.filter(qualifies_for=campaign):
        close(qualification)
    protocol = protocol_of(campaign)
    Blinding.objects.filter(reason=protocol.blinding_reason).delete()
    protocol.after_change()


def share_out(campaign: Campaign) -> None:
    """Gives each case its readers. The caller holds the campaign; this holds the readers, whose cases may move."""
    readers = list(
        campaign.readers.filter(locked=None).select_related("user").select_for_update(no_key=True, of=["self"])
    )
    holders: dict[int, set[int]] = {case: set() for case in campaign.cases.values_list("pk", flat=True)}
    movable = {}
    held = Assignment.objects.filter(case__campaign=campaign).exclude(reader__locked__isnull=False, reading=None)
    protocol, void = protocol_of(campaign), Counter[int]()
    void_readers = protocol.void_readers()
    for assignment_id, case, holder, opened, skipped in held.values_list(
        "pk", "case", "reader", "opened", "reading__skipped"
    ):
        holders[case].add(holder)
        void[case] += holder in void_readers or bool(skipped and protocol.passes_on_skipped and not void[case])
        if not opened:
            movable[case, holder] = assignment_id
    allocation = allocate(
        holders, movable, [reader.pk for reader in readers], campaign.readers_per_case, campaign.seed, void
    )

    moved = [assignment_id for (case, holder), assignment_id in movable.items() if holder not in allocation[case]]
    for start in range(0, len(moved), 500):
        Assignment.objects.filter(pk__in=moved[start : start + 500]).delete()
    for reader in readers:
        new = [case for case in allocation if reader.pk in allocation[case] - holders[case]]
        _append(reader, protocol.in_order(reader, new))
        _grant_cases(reader, campaign)


def readmit(user: User, dataset: Dataset, *, by: User) -> None:
    """Gives a reader who was shut out of the dataset their cases back."""
    admit_reader(user, dataset, by=by)
    for reader in Reader.objects.filter(user=user, campaign__dataset=dataset):
        _grant_cases(reader, reader.campaign)


def _grant_cases(reader: Reader, campaign: Campaign) -> None:
    if protocol_of(campaign).shows_original:
        grant_images(reader.user, campaign.dataset, reader.assignments.values_list("case__study", flat=True))


def _append(reader: Reader, cases: list[int]) -> None:
    last = reader.assignments.aggregate(last=Max("position", default=0))["last"]
    Assignment.objects.bulk_create(
        [Assignment(reader=reader, case_id=case, position=position) for position, case in enumerate(cases, last + 1)],
        batch_size=1000,
    )


def _hold_open(campaign: Campaign) -> None:
    campaign.lock()
    if campaign.closed:
        raise UserError(f"{campaign} is closed, and takes no more readers.")
