from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from jobs import lifecycle
from jobs.models import Job, State, Worker
from storage.paging import page_of
from studies.access import is_blinded_in, jobs_for

LOG_LINES_SHOWN = 300


@role_required(Role.RESEARCHER)
def job_list(request: UserRequest) -> HttpResponse:
    page = page_of(request, jobs_for(request.user).filter(parent=None))
    return render(request, "jobs/list.html", {"page": page, "live": any(job.is_active for job in page)})


@role_required(Role.RESEARCHER)
def job_page(request: UserRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(request.user), pk=job_id)
    family = Job.objects.filter(pk__in=job.family())
    waited_for = set(family.filter(state=State.QUEUED, inline=False).values_list("queue", flat=True))
    context = {
        "job": job,
        "withheld": is_blinded_in(request.user, job.dataset_name),
        "stages": job.stages.order_by("pk"),
        "log": list(job.log.order_by("-pk")[:LOG_LINES_SHOWN])[::-1],
        "unserved_queues": sorted(queue for queue in waited_for if not Worker.objects.serving(queue)),
    }
    return render(request, "jobs/job.html#live" if request.htmx else "jobs/job.html", context)


@require_POST
@role_required(Role.RESEARCHER)
def cancel(request: UserRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(request.user), pk=job_id)
    lifecycle.cancel(job)
    return redirect(job)


@require_POST
@role_required(Role.RESEARCHER)
def retry(request: UserRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(request.user), pk=job_id)
    lifecycle.retry(job)
    return redirect(job)


app_name = "jobs"
urlpatterns = [
    path("", job_list, name="list"),
    path("<int:job_id>/", job_page, name="job"),
    path("<int:job_id>/cancel/", cancel, name="cancel"),
    path("<int:job_id>/retry/", retry, name="retry"),
]
