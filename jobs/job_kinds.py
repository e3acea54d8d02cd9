"""The routines that clear up after jobs."""

from django.conf import settings

from jobs.broker import forget_delivered_messages
from jobs.recovery import recover_lost_work
from jobs.schedule import every
from storage.files import remove_abandoned_partials

HOUR = 3600

# Workers do this too. With the scheduler, a job is also shown as queued again when its last worker has died.
every(settings.JOB_LAPSE_SECONDS / 4)(recover_lost_work)
every(24 * HOUR)(forget_delivered_messages)


@every(6 * HOUR)
def remove_half_written_files() -> None:
    for folder in (settings.FILE_STORE, settings.CACHE_FOLDER):
        remove_abandoned_partials(folder, untouched_seconds=HOUR)
