"""Signing in at the hospital's OpenID Connect provider. It says who somebody is; Overread, what they may do."""

import logging
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from requests import RequestException

from accounts.log import Action, record
from accounts.models import User
from accounts.signing_in import sign_in

SECONDS_FOR_THE_PROVIDER = 10
LONGEST_NAME = 140
WAY_BACK = "oidc_next"

logger = logging.getLogger(__name__)


@never_cache
@login_not_required
def start(request: HttpRequest) -> HttpResponse:
    provider, wanted = _provider(), request.GET.get("next", "")
    request.session[WAY_BACK] = wanted if url_has_allowed_host_and_scheme(wanted, request.get_host()) else "/"
    callback = request.build_absolute_uri(reverse("accounts:oidc_callback"))
    try:
        # Unless it asks again, the provider's own session would undo the time-out for whoever sits down next.
        return provider.authorize_redirect(request, callback, prompt="login")
    except (AuthlibBaseError, RequestException, RuntimeError, ValueError) as error:
        return _refuse(request, f"{settings.OIDC_NAME} cannot be reached. Try again later.", 502, error)


@never_cache
@login_not_required
def callback(request: HttpRequest) -> HttpResponse:
    try:
        claims = _provider().authorize_access_token(request)["userinfo"]
    except RequestException as error:
        return _refuse(request, f"{settings.OIDC_NAME} cannot be reached. Try again later.", 502, error)
    except (AuthlibBaseError, KeyError, ValueError) as error:
        return _refuse(request, f"{settings.OIDC_NAME} did not confirm who you are, or it took too long.", 403, error)
    user = _user_with(claims)
    if not user.is_active:
        record(user, Action.REFUSED, "Signing in to a closed account", request=request)
        return _refuse(request, "Your account is closed. An administrator can open it again.", 403)
    way_back = request.session.pop(WAY_BACK, "/")
    sign_in(request, user)
    return redirect(way_back if way_back.startswith("/") else "/")


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404
    return OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": SECONDS_FOR_THE_PROVIDER,
        },
    )


def _user_with(claims: Mapping[str, Any]) -> User:
    """Found by issuer and subject alone: a name or an address can be given to somebody else. A newcomer has no role."""
    identity = f"{claims['iss']} {claims['sub']}"
    names = {"first_name": "given_name", "last_name": "family_name", "email": "email"}
    details = {field: str(claims.get(claim) or "")[:LONGEST_NAME] for field, claim in names.items()}
    if not (details["first_name"] or details["last_name"]):  # Entra ID sends the whole name alone.
        details["last_name"] = str(claims.get("name") or "")[:LONGEST_NAME]
    if user := User.objects.filter(oidc_identity=identity).first():
        if not user.get_full_name():
            user.first_name, user.last_name = details["first_name"], details["last_name"]
            user.save(update_fields=["first_name", "last_name"])
        return user
    wanted = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    try:
        with transaction.atomic():
            user = User.objects.create_user(_free_username(str(wanted)), oidc_identity=identity, **details)
            record(user, Action.CHANGED, f"Made the account {user} at its first sign-in")
    except IntegrityError:  # Another tab was first.
        return User.objects.get(oidc_identity=identity)
    return user


def _free_username(wanted: str) -> str:
    stem = re.sub(r"[^\w.@+-]", "_", User.normalize_username(wanted))[:LONGEST_NAME]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())


def _refuse(request: HttpRequest, reason: str, status: int, error: Exception | None = None) -> HttpResponse:
    if error:
        logger.error("Signing in through OpenID Connect failed: %r", str(error)[:300])
    return render(request, "accounts/refused.html", {"reason": reason}, status=status)
