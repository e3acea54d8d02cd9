"""Backup, restore and erasure on Postgres, for a department's rows. It has no image files, which are only copied.

python -m benchmarks.backup indiana_reports.csv [STUDIES]
"""

import sys

from benchmarks.deployment import postgres


def first_patient() -> list[str]:
    from studies.models import Patient

    return list(Patient.objects.order_by("pk").values_list("key", "dataset__name")[0])


def main(table: str, studies: str = "25000") -> None:
    with postgres() as server:
        site, copy, file = server.site("site"), server.site("copy"), server.folder / "backup.zip"
        site.call("benchmarks.scale.filling:fill", table, int(studies))
        patient, dataset = site.call("benchmarks.backup:first_patient")
        for where, arguments in (
            (site, ("backup", file)),
            (copy, ("restore", file)),
            (copy, ("erase_patient", patient, "--dataset", dataset, "--yes")),
        ):
            cost = where.command(*arguments)
            print(f"{arguments[0]}: {cost.cpu_seconds:.0f} CPU-seconds, {cost.megabytes:.0f} MB. {cost.output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
