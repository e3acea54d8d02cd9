from training.detectors.requests import OperatingPointRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = OperatingPointRequest
