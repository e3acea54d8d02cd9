from accounts.models import User
from jobs.kinds import job_kind
from jobs.lifecycle import create_unless_active
from jobs.models import Queue, Result
from jobs.running import RunningJob
from reporting.live_overread.models import OverreadQueue
from reporting.live_overread.raising import check_reports, queues_with_news
from studies.requests import OnDataset
from usecases.forms import launch_page
from usecases.requests import option


@launch_page("cap-overreads", "Radiologists", 80, "Cap the live overread", button="Save")
class OverreadCapRequest(OnDataset):
    """Set how many likely omissions a day go to the clinicians' queue. Urgent findings always do."""

    per_day: int = option(default=10, least=0, most=10_000)

    def carry_out(self, user: User | None) -> OverreadQueue:
        return OverreadQueue.objects.update_or_create(dataset=self.dataset, defaults={"per_day": self.per_day})[0]


@job_kind("live_overread", Queue.DRAFTS)
def overread_arrivals(job: RunningJob, dataset_id: int) -> Result:
    queue = OverreadQueue.objects.get(pk=dataset_id)
    return {"summary": f"Overreads raised: {check_reports(job, queue):,}.", "url": queue.get_absolute_url()}


def overread_when_due() -> None:
    for queue in queues_with_news():
        plan = overread_arrivals.plan(f"Overread new reports of {queue.dataset}", dataset_id=queue.pk)
        create_unless_active(plan, dataset_name=queue.dataset.name)
