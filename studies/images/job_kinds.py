from jobs.kinds import job_kind
from jobs.lifecycle import create_unless_active
from jobs.models import Result
from jobs.running import RunningJob
from jobs.schedule import every
from studies.importing.stored_images import examine_older_images
from studies.models import Image


@job_kind("examine_images")
def examine_images(job: RunningJob) -> Result:
    examined, left = examine_older_images(job, Image.objects.all()), Image.objects.filter(pixel_digest="").count()
    return {"summary": f"Images of an older release that were examined: {examined:,}. Unreadable: {left:,}."}


@every(7 * 24 * 3600)
def examine_after_upgrade() -> None:
    """A routine's first turn comes when the upgraded server starts. Later ones find files that were out of reach."""
    if Image.objects.filter(pixel_digest="").exists():
        create_unless_active(examine_images.plan("Examine the images of an older release"))
