from typing import Any

from jobs.models import Plan
from studies.models import Dataset
from usecases.commands import JobCommand
from workflows.deletion.commands import DeleteCommand
from workflows.deletion.deleting import foresee_deletion
from workflows.deletion.job_kinds import plan_deletion, unfinished_deletion


class Command(DeleteCommand, JobCommand):
    help = "Deletes a dataset with its stored files, unless readings, models or signed reports depend on it."

    def target(self, **options: Any) -> Dataset:
        return Dataset.objects.named(options["name"])

    def plan(self, **options: Any) -> Plan:
        if unfinished := unfinished_deletion(options["name"]):
            return unfinished
        dataset = self.target(**options)
        foresee_deletion(dataset).require_free()
        return plan_deletion(dataset.pk, dataset.name)

    def run(self, **options: Any) -> Any:
        return (JobCommand if options["yes"] else DeleteCommand).run(self, **options)
