from evaluation.rankings.requests import ScoringRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = ScoringRequest
