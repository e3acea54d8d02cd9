from studies.importing.commands import ImportCommand
from studies.importing.requests import ImportRequest


class Command(ImportCommand):
    request_type = ImportRequest
