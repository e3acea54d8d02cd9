"""Signing in with a password, which django-axes throttles, and the log's entries for every way in and out."""

import time
from typing import Any

from django.conf import settings
from django.contrib.auth import login, user_logged_in, user_logged_out, user_login_failed
from django.contrib.auth.views import LoginView
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from accounts.log import Action, record
from accounts.middleware import LAST_ACTIVE, seconds_left
from accounts.models import User

WAYS_IN = {"accounts:oidc_callback": "Through OpenID Connect", "campaigns:join": "By invitation"}


class SignInView(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"provider": settings.OIDC_ISSUER and settings.OIDC_NAME}


def sign_in(request: HttpRequest, user: User) -> None:
    """For a user who has proved who they are in another way."""
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


@require_http_methods(["GET", "POST"])
def session(request: HttpRequest) -> HttpResponse:
    """js/idle.js asks here how long is left, and posts here while somebody is at the page."""
    return JsonResponse(
        {"user": request.user.pk, "seconds": seconds_left(request), "whole": settings.SESSION_COOKIE_AGE}
    )


def resumed(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/resumed.html")


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[LAST_ACTIVE] = time.time()
    way = request.resolver_match.view_name if request.resolver_match else ""
    record(user, Action.ENTERED, WAYS_IN.get(way, "With a password"), request=request)


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        record(user, Action.LEFT, "Signed out" if seconds_left(request) > 0 else "Timed out", request=request)


@receiver(user_login_failed)
def _failed(request: HttpRequest | None, credentials: dict[str, str], **_: Any) -> None:
    """A name that is nobody's is left out: it may be a password in the wrong field."""
    user = User.objects.filter(username=credentials.get("username")).first()
    record(user, Action.REFUSED, "Signing in with a password", request=request)
