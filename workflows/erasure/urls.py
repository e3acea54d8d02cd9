from django.urls import path

from workflows.erasure import views

app_name = "erasure"
urlpatterns = [path("erase-patient/", views.erase_patient, name="erase")]
