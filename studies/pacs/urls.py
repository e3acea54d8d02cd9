from django.urls import path

from studies.pacs import views

app_name = "pacs"
urlpatterns = [
    path("datasets/<int:dataset_id>/pacs/", views.pacs_page, name="search"),
    path("datasets/<int:dataset_id>/pacs/pulls/", views.pulls, name="pulls"),
    path("datasets/<int:dataset_id>/pacs/results/", views.results, name="results"),
    path("datasets/<int:dataset_id>/pacs/pull/", views.pull, name="pull"),
    path("datasets/<int:dataset_id>/pacs/schedule/", views.schedule, name="schedule"),
    path("datasets/<int:dataset_id>/pacs/schedule/stop/", views.stop, name="stop"),
]
