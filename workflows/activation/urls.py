from django.urls import path

from workflows.activation import views

app_name = "drafting"
urlpatterns = [
    path("datasets/<int:dataset_id>/drafting/", views.overview, name="overview"),
    path("datasets/<int:dataset_id>/drafting/activate/", views.activation, name="activate"),
    path("datasets/<int:dataset_id>/drafting/undo/", views.change, {"undo": True}, name="undo"),
    path("datasets/<int:dataset_id>/drafting/by-hand/", views.change, {"undo": False}, name="by_hand"),
]
