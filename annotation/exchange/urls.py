from django.urls import path

from annotation.exchange import views

app_name = "exchange"
urlpatterns = [
    path("datasets/<int:dataset_id>/signed-reports/", views.report_list, name="list"),
    path("datasets/<int:dataset_id>/signed-reports/<slug:format>.zip", views.download_all, name="download_all"),
    path("datasets/<int:dataset_id>/signed-reports/send/", views.send_all, name="send_all"),
    path("datasets/<int:dataset_id>/signed-reports/on-signing/", views.on_signing, name="on_signing"),
    path("studies/<int:study_id>/signed-report/as/<slug:format>/", views.download_one, name="download"),
    path("studies/<int:study_id>/signed-report/send/", views.send_one, name="send"),
    path("studies/<int:study_id>/signed-report/exits/", views.exits, name="exits"),
]
