from training.detectors.commands import DetectorCommand
from training.detectors.requests import DetectorRequest


class Command(DetectorCommand):
    request_type = DetectorRequest
