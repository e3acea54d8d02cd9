from reporting.drafting.requests import WorklistRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = WorklistRequest
