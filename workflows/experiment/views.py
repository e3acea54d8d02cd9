from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from storage.paging import page_of
from studies.access import datasets_for, is_blinded_in
from workflows.experiment.models import Experiment


def experiments_for(user: User) -> QuerySet[Experiment]:
    return Experiment.objects.filter(dataset__in=datasets_for(user)).select_related("dataset", "job")


@role_required(Role.RESEARCHER)
def experiment_list(request: UserRequest) -> HttpResponse:
    experiments = experiments_for(request.user).defer("results").order_by("-pk")
    return render(request, "experiment/list.html", {"page": page_of(request, experiments, 50)})


@role_required(Role.RESEARCHER)
def experiment_page(request: UserRequest, experiment_id: int) -> HttpResponse:
    from workflows.experiment.charts import charts_of
    from workflows.experiment.tables import arm_of, method_of, tables_of

    experiment = get_object_or_404(experiments_for(request.user), pk=experiment_id)
    if is_blinded_in(request.user, experiment.dataset.name):
        raise PermissionDenied("You are a reader of this dataset. Its experiments open once your answers are locked.")
    context: dict[str, object] = {"experiment": experiment, "job": experiment.job}
    if experiment.results:
        context |= {
            "method": method_of(experiment),
            "charts": charts_of(experiment),
            "tables": tables_of(experiment),
            "drafted": [(arm_of(row), row) for row in experiment.results],
        }
    return render(request, "experiment/experiment.html", context)


app_name = "experiments"
urlpatterns = [
    path("experiments/", experiment_list, name="list"),
    path("experiments/<int:experiment_id>/", experiment_page, name="experiment"),
]
