"""The routines that keep the jobs themselves in order."""

from django.conf import settings

from jobs.recovery import recover_lost_work
from jobs.schedule import every

# Workers do this too. With the scheduler, a job is also shown as queued again when its last worker has died.
every(settings.JOB_LAPSE_SECONDS / 4)(recover_lost_work)
