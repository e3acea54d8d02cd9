from django.urls import path

from training.detectors import views

app_name = "detectors"
urlpatterns = [
    path("detectors/", views.detector_list, name="list"),
    path("detectors/<int:detector_id>/", views.detector_page, name="detector"),
    path("detectors/<int:detector_id>/<slug:finding>/operating-point/", views.dial, name="dial"),
]
