from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from inference.models import ReportModel
from storage.paging import page_of
from studies.access import datasets_for, is_blinded_in, open_studies
from studies.models import Image
from training.runs.config import TrainingConfig
from training.runs.models import Run
from training.runs.requests import RunExportRequest

MOST_OVERLAID = 8


def runs_for(user: User) -> QuerySet[Run]:
    return Run.objects.filter(dataset__in=datasets_for(user)).select_related(
        "dataset", "start", "model", "job", "launch"
    )


@role_required(Role.RESEARCHER)
def run_list(request: UserRequest) -> HttpResponse:
    return render(request, "runs/list.html", {"page": page_of(request, runs_for(request.user))})


@role_required(Role.RESEARCHER)
def run_page(request: UserRequest, run_id: int) -> HttpResponse:
    from training.runs.charts import run_charts

    run = get_object_or_404(runs_for(request.user), pk=run_id)
    metrics = run.folder.metrics()
    sampled: dict[str, Any] = next((record for record in reversed(metrics) if record.get("samples")), {"samples": {}})
    studies = open_studies(request.user).filter(dataset=run.dataset)
    images = Image.objects.filter(study__in=studies, digest__in=sampled["samples"]).select_related("study")
    withheld, clone = is_blinded_in(request.user, run.dataset.name), form_values(run)
    if withheld:
        clone.pop("hidden_rates", None)
    context = {
        "run": run,
        "job": run.job or run.launch,
        "withheld": withheld,
        "charts": run_charts({"": metrics}),
        "sample_step": sampled.get("step"),
        "samples": [(image.study, sampled["samples"][image.digest]) for image in images.order_by("pk")],
        "clone_url": reverse("admin:launch", args=["train"], query=clone),
    }
    return render(request, "runs/run.html#live" if request.htmx else "runs/run.html", context)


def form_values(run: Run) -> dict[str, Any]:
    """What fills the training form so that it launches this run again."""
    config = TrainingConfig.of(run)
    values = {
        **{name: value for name, value in run.settings.items() if name != "learning_rate"},
        **{
            name: getattr(config, name)
            for name in ("method", "preset", "subtypes", "editor", "stratify_by", "reward", "gpus")
        },
        "dataset": run.dataset.name,
        **_start_values(run.start),
        "learning_rates": run.settings["learning_rate"],
        "label_set": config.label_set and config.label_set.pk,
        "pair_set": config.pair_set and config.pair_set.pk,
        "sweep": config.sweep,
        "ignore_uncertain": not config.uncertain_is_stated,
        "rate_source": "" if config.typed_rates and config.rate_source != "typed" else config.rate_source,
        "rate_reference": config.rate_reference and config.rate_reference.pk,
        "hidden_rates": ", ".join(
            f"{slug}={rate}".lstrip("=") for slug, rate in config.typed_rates.items() if config.rate_source == "typed"
        ),
    }
    return {name: value for name, value in values.items() if value not in (None, "", [])}


def _start_values(start: ReportModel) -> dict[str, Any]:
    if start.adapter:
        return {"start": start.name}
    # The form offers a backbone as a choice only once a model has been trained from it.
    asked = {"image_size": start.image_size, "inputs": start.inputs, "prompt": start.prompt}
    return {"start" if start.children.exists() else "backbone": start.backbone} | asked


@role_required(Role.RESEARCHER)
def overlay(request: UserRequest) -> HttpResponse:
    from training.runs.charts import run_charts

    chosen = [number for number in request.GET.getlist("runs") if number.isdecimal()]
    runs = list(runs_for(request.user).filter(pk__in=chosen).order_by("pk")[:MOST_OVERLAID])
    context = {
        "runs": runs,
        "left_out": len(set(chosen)) > MOST_OVERLAID,
        "charts": run_charts({str(run): run.folder.metrics() for run in runs}),
        "live": any(run.launch.is_active for run in runs),
    }
    return render(request, "runs/overlay.html", context)


@require_POST
@role_required(Role.RESEARCHER)
def export(request: UserRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(runs_for(request.user), pk=run_id)
    return redirect(RunExportRequest(training=run).submit(request.user))


@role_required(Role.RESEARCHER)
def download(request: UserRequest, run_id: int) -> FileResponse:
    run = get_object_or_404(runs_for(request.user), pk=run_id)
    if is_blinded_in(request.user, run.dataset.name):
        raise PermissionDenied("The files hold reports of a dataset that you are reading. Lock your answers first.")
    if not run.exported_zip.exists():
        raise Http404
    return FileResponse(run.exported_zip.open("rb"), as_attachment=True, filename=f"run-{run.pk}.zip")


app_name = "runs"
urlpatterns = [
    path("runs/", run_list, name="list"),
    path("runs/overlay/", overlay, name="overlay"),
    path("runs/<int:run_id>/", run_page, name="run"),
    path("runs/<int:run_id>/export/", export, name="export"),
    path("runs/<int:run_id>/files.zip", download, name="download"),
]
