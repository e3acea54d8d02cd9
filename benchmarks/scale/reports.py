from itertools import islice
from pathlib import Path

from benchmarks.label_accuracy import report_text
from studies.tables.reading import read_table

POOL = 997


def report_pool(table: Path) -> list[str]:
    """The texts that the studies share out, so that every word and finding is as common at either size."""
    return list(islice((report_text(row) for row in read_table(table) if row["findings"]), POOL))
