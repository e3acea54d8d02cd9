from django.contrib import admin
from django.urls import include, path

from webapp.home import home, start_demo

urlpatterns = [
    path("", home, name="home"),
    path("demo/", start_demo, name="start_demo"),
    path("admin/", admin.site.urls),
    path("accounts/", include("accounts.urls")),
    path("jobs/", include("webapp.job_pages")),
    path("", include("studies.datasets.urls")),
    path("", include("studies.importing.urls")),
    path("", include("studies.pacs.urls")),
    path("", include("studies.images.urls")),
    path("", include("studies.labels.urls")),
    path("", include("inference.urls")),
    path("", include("evaluation.references.urls")),
    path("", include("evaluation.reports.urls")),
    path("", include("evaluation.rankings.urls")),
    path("", include("training.hidden_rates.urls")),
    path("", include("training.pairs.urls")),
    path("", include("training.runs.urls")),
    path("", include("workflows.experiment.urls")),
    path("", include("annotation.campaigns.urls")),
    path("", include("annotation.reader_study.urls")),
    path("", include("annotation.pair_audit.urls")),
    path("", include("annotation.quality_rating.urls")),
    path("", include("annotation.overread.urls")),
    path("", include("annotation.feedback.urls")),
    path("", include("workflows.activation.urls")),
    path("", include("annotation.review.urls")),
    path("", include("annotation.exchange.urls")),
    path("", include("workflows.deletion.urls")),
    path("", include("workflows.erasure.urls")),
]
