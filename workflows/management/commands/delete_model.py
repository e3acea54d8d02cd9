from typing import Any

from inference.models import ReportModel
from workflows.deletion.commands import DeleteCommand


class Command(DeleteCommand):
    help = "Deletes a model with its adapter and drafts, unless readings, models or signed reports depend on it."

    def target(self, **options: Any) -> ReportModel:
        return ReportModel.objects.named(options["name"])
