"""All recurring work, and how often the scheduler starts it."""

import shutil

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from jobs.broker import forget_delivered_messages
from jobs.lifecycle import create_unless_active
from jobs.models import ACTIVE, Job, Queue, State
from jobs.recovery import recover_lost_work
from jobs.schedule import Intervals
from reporting.drafting.starting import draft_in_shadows, draft_whatever_waits, retry_recent_failures
from reporting.exchange.models import Delivery
from reporting.exchange.outbox import destinations
from reporting.exchange.requests import SendingRequest
from reporting.feedback.requests import plan_reading_again, read_by_older_rules
from reporting.live_overread.requests import overread_when_due
from reporting.review.job_kinds import rank_again, ranked_by_older_rules
from storage.files import remove_abandoned_partials
from studies.findings.store import site_vocabulary
from studies.images.job_kinds import examine_images
from studies.models import Dataset, Image
from studies.pacs.feeding import start_due_pulls
from training.runs.models import Run
from training.trainer.room import OWN_CACHES
from workflows.deletion import originals, stored_files

MINUTE, HOUR, DAY = 60, 3600, 24 * 3600
MOST_SENT_AT_ONCE = 200
"""A longer backlog of reports is sent in turns, so that studies are pulled in between."""


def send_due_reports() -> None:
    if destinations():
        due = Delivery.objects.filter(next_try__lte=timezone.now()).order_by()
        for name in due.values_list("report__study__dataset__name", flat=True).distinct():
            SendingRequest(dataset=Dataset.objects.named(name), limit=MOST_SENT_AT_ONCE).submit()


def rank_again_when_due() -> None:
    if ranked_by_older_rules(site_vocabulary()).exists():
        create_unless_active(rank_again.plan("Rank the worklist again"))


def read_again_when_due() -> None:
    for label_set in read_by_older_rules().select_related("dataset"):
        create_unless_active(plan_reading_again(label_set.dataset), dataset_name=label_set.dataset.name)


def examine_after_upgrade() -> None:
    """A routine's first turn comes when the upgraded server starts. Later ones find files that were out of reach."""
    if Image.objects.filter(pixel_digest="").exists():
        create_unless_active(examine_images.plan("Examine the images of an older release"))


def forget_ended_sessions() -> None:
    SessionStore.clear_expired()


def remove_half_written_files() -> None:
    for folder in (settings.FILE_STORE, settings.CACHE_FOLDER):
        remove_abandoned_partials(folder, untouched_seconds=HOUR)


def remove_abandoned_features() -> None:
    """A run removes its own, unless it is killed."""
    training = {key.hex for key in Run.objects.filter(job__state__in=ACTIVE).values_list("key", flat=True)}
    if not Job.objects.filter(queue=Queue.GPU, state=State.RUNNING).exists():
        for folder in (settings.CACHE_FOLDER / OWN_CACHES).glob("*"):
            if folder.name not in training:
                shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned_originals() -> None:
    stored_files.remove(filter(originals.has_waited_too_long, originals.abandoned()))


INTERVALS: Intervals = {
    # Workers do this too. With the scheduler, a job is also shown as queued again when its last worker has died.
    recover_lost_work: settings.JOB_LAPSE_SECONDS / 4,
    send_due_reports: 5,
    start_due_pulls: 10,
    rank_again_when_due: 10,
    overread_when_due: 10,
    draft_whatever_waits: 30,
    read_again_when_due: MINUTE,
    draft_in_shadows: 5 * MINUTE,
    retry_recent_failures: 5 * MINUTE,
    forget_ended_sessions: HOUR,
    remove_half_written_files: 6 * HOUR,
    remove_abandoned_features: 10 * MINUTE,
    remove_abandoned_originals: 6 * HOUR,
    forget_delivered_messages: DAY,
    examine_after_upgrade: 7 * DAY,
}
