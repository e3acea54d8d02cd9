from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from annotation.overread.requests import cases_sent
from annotation.reader_study.models import Purpose, ReaderStudy
from storage.paging import page_of
from studies.access import blinded_count, blindings_of, dataset_or_404

REPORTS_PER_PAGE = 20


@role_required(Role.RESEARCHER)
def overread_list(request: UserRequest, dataset_id: int) -> HttpResponse:
    """A list that has been replaced gives way to the latest."""
    dataset = dataset_or_404(request.user, dataset_id)
    finished = dataset.overread_lists.exclude(finished=None).select_related("model", "detector")
    lists = {str(each.pk): each for each in finished}
    shown = lists.get(request.GET.get("list", "")) or next(iter(lists.values()), None)
    context = {"dataset": dataset, "lists": list(lists.values()), "shown": shown}
    if shown is None:
        return render(request, "overread/list.html", context)
    hidden = blindings_of(request.user).filter(study__dataset=dataset).values("study")
    page = page_of(request, shown.ranked().exclude(study__in=hidden).select_related("study__report"), REPORTS_PER_PAGE)
    sent = cases_sent(dataset).filter(study__in=[each.study_id for each in page])
    return render(
        request,
        "overread/list.html",
        context
        | {
            "page": page,
            "sent": set(sent.values_list("study", flat=True)),
            "blinded": blinded_count(request.user, dataset),
            "reader_studies": ReaderStudy.objects.filter(dataset=dataset, purpose=Purpose.OVERREAD),
        },
    )


app_name = "overread"
urlpatterns = [path("datasets/<int:dataset_id>/overread/", overread_list, name="list")]
