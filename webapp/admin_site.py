"""The admin: the forms that launch work and, for administrators, people and the access log."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from usecases import forms
from webapp import log_pages, people

for_researchers = role_required(Role.RESEARCHER)


@for_researchers
def index(request: UserRequest) -> HttpResponse:
    return render(request, "admin/index.html", {"launch_groups": forms.pages_by_group()})


app_name = "admin"
urlpatterns = [
    path("", index, name="index"),
    path("launch/<slug:slug>/", for_researchers(forms.launch), name="launch"),
    path("launch/<slug:slug>/preview/", for_researchers(forms.preview), name="launch_preview"),
    path("people/", people.people, name="people"),
    path("people/new/", people.person, name="new_person"),
    path("people/<int:user_id>/", people.person, name="person"),
    path("people/<int:user_id>/link/", people.link, name="reset_link"),
    path("log/", log_pages.log_page, name="log"),
    path("log.csv", log_pages.log_table, name="log_table"),
]
