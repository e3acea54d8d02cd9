"""Pages and long work on Postgres, at two sizes.

python -m benchmarks.scale indiana_reports.csv [--sizes 25000 250000] [--parts pages work] [--keep FOLDER] [--json]

`pages` fills a database of each size by SQL, and times every list, search and admin page through gunicorn.
`work` runs the commands themselves, from an empty database: import, labelling, sampling and evaluation.
"""

import argparse
import json
from pathlib import Path

from benchmarks.deployment import postgres
from benchmarks.scale import pages, work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="Open-i's reports, which the studies share out")
    parser.add_argument("--sizes", type=int, nargs=2, default=[25_000, 250_000])
    parser.add_argument("--parts", nargs="+", choices=["pages", "work"], default=["pages", "work"])
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the filled databases here, and use them again"
    )
    parser.add_argument("--only", default="", metavar="PATTERN", help="time the pages whose name matches")
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    results = {}
    with postgres(options.keep) as server:
        if "pages" in options.parts:
            results["pages"] = pages.measure(server, options.table, options.sizes, options.only, options.repeats)
        if "work" in options.parts:
            results["work"] = work.measure(server, options.table, options.sizes)
    if options.json:
        print(json.dumps({"sizes": options.sizes, **results}))
    else:
        for part, module in (("pages", pages), ("work", work)):
            if part in results:
                print(module.describe(results[part], options.sizes))


if __name__ == "__main__":
    main()
