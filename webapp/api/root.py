from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import HttpBearer

from errors import UserError
from webapp.api import launching, listing


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return request.user  # `accounts.tokens.bearer_tokens` has checked it, ahead of the access log.


api = NinjaAPI(
    title="Overread",
    version="1",
    description="A token carries its owner's roles, datasets and blinding. Signing stays in the browser.",
    urls_namespace="api",
    auth=PersonalToken(),
)
api.add_router("", listing.router, tags=["Data and results"])
api.add_router("", launching.router, tags=["Requests and jobs"])


@api.exception_handler(UserError)
def refusal(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=422)
