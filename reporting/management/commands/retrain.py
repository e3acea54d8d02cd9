from reporting.feedback.requests import RetrainingRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = RetrainingRequest
