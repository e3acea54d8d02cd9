from typing import Any

from studies.models import Dataset
from workflows.deletion.commands import DeleteCommand


class Command(DeleteCommand):
    help = "Deletes a dataset with its stored files, unless readings, models or signed reports depend on it."

    def target(self, **options: Any) -> Dataset:
        return Dataset.objects.named(options["name"])
