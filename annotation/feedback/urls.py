from django.urls import path

from annotation.feedback import views

app_name = "feedback"
urlpatterns = [
    path("datasets/<int:dataset_id>/feedback/", views.statistics, name="statistics"),
    path("datasets/<int:dataset_id>/feedback/retrain/", views.retrain, name="retrain"),
]
