from inference.requests import AddModelRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = AddModelRequest
