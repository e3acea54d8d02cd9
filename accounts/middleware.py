import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse

LAST_ACTIVE = "last_active"
RENEWED_BELOW = 0.97
"""Of the whole time. Until then a request saves no session."""


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs a signed-in user unless it is marked `login_not_required`."""

    def handle_no_permission(self, request: Any, view_func: Callable[..., Any]) -> Any:
        if request.htmx:
            # htmx would follow a redirect, and swap the sign-in page into a corner of the current one.
            page = urlsplit(request.htmx.current_url or "/").path
            return HttpResponse(status=401, headers={"HX-Redirect": redirect_to_login(page).url})
        if request.method == "POST":  # Its address may be no page, so signing in leads back to the form.
            return redirect_to_login(urlsplit(request.headers.get("Referer", "/")).path)
        return redirect_to_login(request.get_full_path())


def idle_time_out(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """A session ends SESSION_COOKIE_AGE after its user last did something."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.user.is_authenticated:
            left = seconds_left(request)
            if left <= 0:
                logout(request)
            elif left < RENEWED_BELOW * settings.SESSION_COOKIE_AGE and not _is_unattended(request):
                request.session[LAST_ACTIVE] = time.time()
        return respond(request)

    return middleware


def seconds_left(request: HttpRequest) -> float:
    return float(request.session.get(LAST_ACTIVE, 0) + settings.SESSION_COOKIE_AGE - time.time())


def _is_unattended(request: HttpRequest) -> bool:
    """Any GET by htmx may be a poll. The clicks behind the others are reported by js/idle.js."""
    return "X-Unattended" in request.headers or (request.method == "GET" and "HX-Request" in request.headers)
