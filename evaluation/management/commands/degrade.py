from evaluation.quality.requests import DegradingRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = DegradingRequest
