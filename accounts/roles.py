from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django_htmx.middleware import HtmxDetails

from accounts.models import User

View = Callable[..., HttpResponseBase]


class Role(StrEnum):
    RADIOLOGIST = "radiologist"
    RESEARCHER = "researcher"
    CLINICIAN = "clinician"


class UserRequest(HttpRequest):
    """A request as views get it: the middleware has already turned strangers away."""

    user: User
    htmx: HtmxDetails


def holds(user: User | AnonymousUser, *roles: Role) -> bool:
    """Whether the user holds any of these roles."""
    return user.is_active and (user.is_superuser or any(getattr(user, f"is_{role}") for role in roles))


def role_required(*roles: Role) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not holds(request.user, *roles):
                names = " and ".join(f"{role}s" for role in roles)
                raise PermissionDenied(f"This page is for {names}. An administrator can give you the role.")
            return view(request, *args, **kwargs)

        return checked

    return decorate


def administrator_required(view: View) -> View:
    @wraps(view)
    def checked(request: UserRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_superuser:
            raise PermissionDenied("This page is for administrators.")
        return view(request, *args, **kwargs)

    return checked
