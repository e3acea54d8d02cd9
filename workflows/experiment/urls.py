from django.urls import path

from workflows.experiment import views

app_name = "experiments"
urlpatterns = [
    path("experiments/", views.experiment_list, name="list"),
    path("experiments/<int:experiment_id>/", views.experiment_page, name="experiment"),
]
