from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, require_unblinded
from annotation.campaigns.progress import unanswered
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.draft_rating.models import DraftRating


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    from annotation.draft_rating.results import figures_of, metrics_ranked, rated_in
    from evaluation.reports.metrics.figures import metric_named

    rating = get_object_or_404(DraftRating.objects.filter(pk__in=campaigns_for(request.user)), pk=campaign_id)
    require_unblinded(request.user, rating)
    rated = rated_in(rating)
    context = heading(rating) | {"version": latest_change(rating), "fates": unanswered(rating), "readings": len(rated)}
    if rated:
        context |= {"figures": figures_of(rated), "metrics": metrics_ranked(rating, rated)}
        context |= {"cases": len({each.matchup.pk for each in rated}), "readers": len({each.reader for each in rated})}
        context["unavailable"] = [(metric_named(name).name, why) for name, why in rating.missing_scorers.items()]
    return render(request, "draft_rating/results.html", context)


app_name = "draft_rating"
urlpatterns = [path("draft-ratings/<int:campaign_id>/results/", results, name="results")]
