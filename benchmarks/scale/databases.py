import sys
from pathlib import Path

from benchmarks.deployment import Postgres, Site


def filled(server: Postgres, table: Path, size: int) -> Site:
    """Filled now, unless an earlier run kept it."""
    done = server.folder / f"pages_{size}" / "filled"
    if done.exists():
        return Site(server, f"pages_{size}")
    print(f"Filling {size:,} studies", file=sys.stderr)
    site = server.site(f"pages_{size}")
    site.call("benchmarks.scale.filling:fill", str(table), size)
    done.touch()
    return site
