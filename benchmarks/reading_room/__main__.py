"""The reading room under load, and on a slow link, through gunicorn and Postgres on loopback.

python -m benchmarks.reading_room RADIOGRAPH [--parts saving images] [--readers 30] [--seconds 60] [--mbits 10]
"""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.deployment import postgres
from benchmarks.reading_room import images, saving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("radiograph", type=Path, help="a DICOM file, whose pixels are tiled or cut to 2,000 × 2,000")
    parser.add_argument("--parts", nargs="+", choices=["saving", "images"], default=["saving", "images"])
    parser.add_argument("--readers", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=60, help="that the readers read for")
    parser.add_argument("--processes", type=int, default=1, help="of the web server")
    parser.add_argument("--mbits", type=float, nargs="+", default=[10], help="the link's speed")
    options = parser.parse_args()

    results = {}
    with postgres() as server:
        site = server.site("reading")
        with site.web(options.processes) as address:
            if "saving" in options.parts:
                results["saving"] = saving.measure(site, address, options.readers, options.seconds)
                print(results["saving"], file=sys.stderr)
            if "images" in options.parts:
                results["images"] = images.measure(site, address, options.radiograph, options.mbits)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
