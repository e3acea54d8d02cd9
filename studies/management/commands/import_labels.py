from studies.labels.requests import LabelImportRequest
from usecases.commands import RequestCommand


class Command(RequestCommand):
    request_type = LabelImportRequest
