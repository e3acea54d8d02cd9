"""Personal tokens. One stands for its owner in the API, and nowhere else."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import timedelta

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from accounts.log import Action, record
from accounts.models import Token, User
from accounts.roles import Role, UserRequest, role_required
from errors import UserError

API = "/api/v1/"
FOR_BROWSERS_TOO = (f"{API}docs", f"{API}openapi.json")
USUAL_DAYS, MOST_DAYS = 90, 365


def issue_token(user: User, name: str, days: int, *, by: User | None = None) -> str:
    if not 1 <= days <= MOST_DAYS:
        raise UserError(f"A token lasts 1 to {MOST_DAYS} days.")
    secret = f"ovr_{secrets.token_urlsafe(32)}"
    token = user.tokens.create(name=name[:100], digest=_digest(secret), expires=timezone.now() + timedelta(days=days))
    record(by, Action.CHANGED, f"Made the token {token.pk} of {user}")
    return secret


def revoke_tokens(tokens: QuerySet[Token], *, by: User | None = None) -> int:
    for token in tokens.filter(revoked=None):
        record(by, Action.CHANGED, f"Revoked the token {token.pk} of {token.user}")
    return tokens.filter(revoked=None).update(revoked=timezone.now())


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()  # It is random, so a slow hash would add nothing.


def bearer_tokens(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """In the API a session counts for nothing, so no other site can call it through somebody's browser."""

    def middleware(request: HttpRequest) -> HttpResponse:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not request.path.startswith(API) or (request.path in FOR_BROWSERS_TOO and not secret):
            return respond(request)
        token = Token.objects.filter(digest=_digest(secret.strip())).select_related("user").first()
        if scheme.lower() == "bearer" and token and token.is_valid and token.user.is_active:
            request.user = token.user
            return respond(request)
        if token:
            record(token.user, Action.REFUSED, f"{request.path}, with the ended token {token.pk}", request=request)
        problem = "Send a valid token as `Authorization: Bearer`. Make one at /accounts/tokens/."
        return JsonResponse({"detail": problem}, status=401, headers={"WWW-Authenticate": "Bearer"})

    return middleware


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=100)
    days = forms.IntegerField(label="Days until it ends", initial=USUAL_DAYS, min_value=1, max_value=MOST_DAYS)


@role_required(*Role)
def tokens(request: UserRequest) -> HttpResponse:
    user, form, secret = request.user, TokenForm(request.POST or None), ""
    if (number := request.POST.get("revoke", "")).isdecimal():
        revoke_tokens(user.tokens.filter(pk=number), by=user)
        return redirect("accounts:tokens")
    if form.is_valid():
        secret, form = issue_token(user, **form.cleaned_data, by=user), TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.order_by("-pk")[:50]}
    return render(request, "accounts/tokens.html", context, status=422 if form.errors else 200)
