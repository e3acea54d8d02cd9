from inference.requests import DraftRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = DraftRequest
