from django.urls import path

from studies.labels import views

app_name = "labels"
urlpatterns = [
    path("datasets/<int:dataset_id>/labels/", views.label_sets, name="list"),
    path("label-sets/<int:label_set_id>/", views.label_set, name="label_set"),
    path("label-sets/<int:label_set_id>/labels.csv", views.export, name="export"),
]
