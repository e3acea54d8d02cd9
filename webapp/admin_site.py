from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path

from accounts.roles import Role, holds
from jobs import launch

KEPT_OF_DJANGOS = ("index", "login", "logout")


class OverreadAdminSite(admin.AdminSite):
    """Open to researchers. It holds the forms that launch work and, for administrators, people and the log."""

    site_header = site_title = "Overread"
    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return holds(request.user, Role.RESEARCHER)

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("The admin is for researchers. An administrator can give you that role.")
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        return super().index(request, {"launch_groups": launch.forms_by_group()})

    def get_urls(self) -> list[URLResolver | URLPattern]:
        from webapp import log_pages, people

        return [
            path("launch/<slug:slug>/", self.admin_view(launch.launch_page), name="launch"),
            path("launch/<slug:slug>/preview/", self.admin_view(launch.launch_preview), name="launch_preview"),
            path("people/", self.admin_view(people.people), name="people"),
            path("people/new/", self.admin_view(people.person), name="new_person"),
            path("people/<int:user_id>/", self.admin_view(people.person), name="person"),
            path("people/<int:user_id>/link/", self.admin_view(people.link), name="reset_link"),
            path("log/", self.admin_view(log_pages.log_page), name="log"),
            path("log.csv", self.admin_view(log_pages.log_table), name="log_table"),
            *(url for url in super().get_urls() if getattr(url, "name", None) in KEPT_OF_DJANGOS),
        ]
