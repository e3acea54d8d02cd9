from collections import Counter
from typing import Any

from studies.importing.runs import with_skipped
from usecases.commands import RequestCommand, text_table

PATHS_SHOWN = 25


class ImportCommand(RequestCommand):
    """Adds to a job's result what only whoever imports may see: each skipped path, with its reason."""

    def run(self, **options: Any) -> Any:
        return with_skipped(super().run(**options))

    def describe(self, result: Any) -> str:
        skipped = result["skipped"]
        if not skipped:
            return str(result["summary"])
        if len(skipped) <= PATHS_SHOWN:
            table = text_table(["left out", "reason"], [(one["path"], one["reason"]) for one in skipped])
        else:
            reasons = Counter(one["reason"] for one in skipped).most_common(PATHS_SHOWN)
            table = text_table(["left out", "reason (--json lists each path)"], [(f"{n:,}", why) for why, n in reasons])
        return f"{table}\n\n{result['summary']}"
