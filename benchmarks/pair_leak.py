"""How much the wording of pairs from Open-i's reports tells of their labels, and how many pairs survive the filters.

python -m benchmarks.pair_leak OPENI_FOLDER [--seeds N] [--pairs N]
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evaluation.estimates import Estimate
from studies.findings import TARGET_FINDINGS

MANAGE = Path(__file__).parents[1] / "manage.py"


def overread(home: str, *arguments: object) -> Any:
    environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    command = [sys.executable, str(MANAGE), *map(str, arguments), "--dataset", "openi", "--json"]
    return json.loads(subprocess.check_output(command, env=environment | {"OVERREAD_HOME": home}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=128, help="per subtype")
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        overread(home, "import_studies", options.folder)
        overread(home, "label")
        for targets, flags in (("default subtypes", ()), ("bare findings", ("--subtypes", *TARGET_FINDINGS))):
            for seed in range(options.seeds):
                made = overread(home, "pairs", "--from-reports", "--pairs", options.pairs, "--seed", seed, *flags)
                leaks = ", ".join(f"{finding} {Estimate(**made['leak'][finding])}" for finding in TARGET_FINDINGS)
                print(f"{targets}, seed {seed}: {leaks}; {made['pairs']} pairs, dropped {made['drops']}")


if __name__ == "__main__":
    main()
