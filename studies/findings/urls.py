from django.urls import path

from studies.findings import views

app_name = "findings"
urlpatterns = [
    path("findings/", views.findings, name="list"),
    path("findings/new/", views.edit, name="new"),
    path("findings/try/", views.trial, name="try"),
    path("findings/<slug:finding>/edit/", views.edit, name="edit"),
]
