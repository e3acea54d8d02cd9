from studies.importing.commands import ImportCommand
from studies.importing.requests import OpeniRequest


class Command(ImportCommand):
    request_type = OpeniRequest
