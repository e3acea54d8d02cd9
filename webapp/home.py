from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, holds, role_required
from errors import UserError
from evaluation.reports.models import Evaluation
from studies.access import datasets_for, jobs_for
from workflows.pipeline.requests import DemoTourRequest

SHOWN = 6


def home(request: UserRequest) -> HttpResponse:
    if not holds(request.user, Role.RESEARCHER):
        if holds(request.user, Role.RADIOLOGIST):
            return redirect("campaigns:home")
        if holds(request.user, Role.CLINICIAN):
            return redirect("review:worklist")
        return render(request, "no_role.html")
    datasets, jobs = datasets_for(request.user), jobs_for(request.user).filter(parent=None)[:SHOWN]
    context = {
        "datasets": datasets.order_by("-pk")[:SHOWN],
        "jobs": jobs,
        "live": any(job.is_active for job in jobs),
        "evaluations": Evaluation.objects.filter(dataset__in=datasets).exclude(finished=None).order_by("-pk")[:SHOWN],
    }
    return render(request, "home.html", context)


@require_POST
@role_required(Role.RESEARCHER)
def start_demo(request: UserRequest) -> HttpResponse:
    try:
        return redirect(DemoTourRequest.for_user(request.user).submit(request.user))
    except UserError as error:
        messages.error(request, str(error))
        return redirect("home")
