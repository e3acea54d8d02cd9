from evaluation.reports.requests import SplitRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = SplitRequest
