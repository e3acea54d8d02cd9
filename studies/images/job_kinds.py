from jobs.kinds import job_kind
from jobs.models import Result
from jobs.running import RunningJob
from studies.importing.stored_images import examine_older_images
from studies.models import Image


@job_kind("examine_images")
def examine_images(job: RunningJob) -> Result:
    examined, left = examine_older_images(job, Image.objects.all()), Image.objects.filter(pixel_digest="").count()
    return {"summary": f"Images of an older release that were examined: {examined:,}. Unreadable: {left:,}."}
