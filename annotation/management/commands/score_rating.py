from annotation.draft_rating.requests import RatingScoresRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = RatingScoresRequest
