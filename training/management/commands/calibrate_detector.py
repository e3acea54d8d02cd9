from training.detectors.commands import DetectorCommand
from training.detectors.requests import RecalibrationRequest


class Command(DetectorCommand):
    request_type = RecalibrationRequest
