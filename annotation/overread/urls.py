from django.urls import path

from annotation.overread import views

app_name = "overread"
urlpatterns = [path("datasets/<int:dataset_id>/overread/", views.overread_list, name="list")]
