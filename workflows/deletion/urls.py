from django.urls import path

from workflows.deletion import views

app_name = "deletion"
urlpatterns = [
    path("datasets/<int:dataset_id>/delete/", views.dataset, name="dataset"),
    path("label-sets/<int:label_set_id>/delete/", views.label_set, name="label_set"),
    path("models/<int:model_id>/delete/", views.model, name="model"),
    path("detectors/<int:detector_id>/delete/", views.detector, name="detector"),
]
