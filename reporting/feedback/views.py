from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from inference.models import ReportModel, active_model
from reporting.feedback.publishing import for_researchers, signed_label_set
from reporting.feedback.requests import RetrainingRequest, signed_for_training
from reporting.feedback.retraining import Retraining
from reporting.feedback.statistics import by_model
from reporting.review.models import Rejection
from storage.paging import page_of, tally
from studies.access import blinded_count, blindings_of, dataset_or_404

REJECTIONS_PER_PAGE = 10


@role_required(Role.RESEARCHER)
def statistics(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    hidden = blindings_of(request.user).filter(study__dataset=dataset).values("study")
    found = by_model(dataset, hidden)
    models = ReportModel.objects.in_bulk([each.model_id for each in found if each.model_id])
    rejections = Rejection.objects.filter(review__dataset=dataset).exclude(review__study__in=hidden)
    page = page_of(
        request, rejections.select_related("model", "review__study__identity").order_by("-pk"), REJECTIONS_PER_PAGE
    )
    context = {
        "dataset": dataset,
        "by_model": [(models.get(each.model_id or 0), each) for each in found],
        "active": active_model(dataset),
        "blinded": blinded_count(request.user, dataset),
        "label_set": signed_label_set(dataset),
        "for_training": tally(signed_for_training(dataset)),
        "retraining": Retraining.of(dataset),
        "page": page,
        "rejections": [(each, for_researchers(each.reason, each.review.study)) for each in page],
    }
    return render(request, "feedback/statistics.html", context)


@require_POST
@role_required(Role.RESEARCHER)
def retrain(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    try:
        return redirect(RetrainingRequest(dataset=dataset).submit(request.user))
    except UserError as error:
        messages.error(request, str(error))
        return redirect("feedback:statistics", dataset.pk)


app_name = "feedback"
urlpatterns = [
    path("datasets/<int:dataset_id>/feedback/", statistics, name="statistics"),
    path("datasets/<int:dataset_id>/feedback/retrain/", retrain, name="retrain"),
]
