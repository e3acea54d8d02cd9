"""Pages and long work on Postgres, at two sizes.

python -m benchmarks.scale indiana_reports.csv [--sizes 25000 250000] [--parts pages import work] [--keep FOLDER]

`pages` fills a database of each size by SQL, and times every list, search and admin page through gunicorn.
`import` runs `import_studies` into an empty one; `work` runs labelling, sampling and evaluation on the filled ones.
"""

import argparse
import json
from pathlib import Path

from benchmarks.deployment import postgres
from benchmarks.scale import pages, work

PARTS = ["pages", "import", "work"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="Open-i's reports, which the studies share out")
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 250_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the filled databases here, and use them again"
    )
    parser.add_argument("--only", default="", metavar="PATTERN", help="time the pages whose name matches")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    table, sizes, results, tables = options.table, options.sizes, {}, []
    with postgres(options.keep) as server:
        if "pages" in options.parts:
            results["pages"] = pages.measure(server, table, [sizes[0], sizes[-1]], options.only, options.repeats)
            tables.append(pages.describe(results["pages"], [sizes[0], sizes[-1]]))
        for part, measure in (("import", work.of_import), ("work", work.of_the_rest)):
            if part in options.parts:
                results[part] = [measure(server, table, size) for size in sizes]
                tables.append(work.describe(results[part], sizes))
    print(json.dumps({"sizes": sizes, **results}) if options.json else "\n\n".join(tables))


if __name__ == "__main__":
    main()
