import ast
from collections import defaultdict

from django.conf import settings

from tests.conftest import ROOT


def test_a_class_name_means_one_thing():
    homes = defaultdict(list)
    for package in [*settings.OVERREAD_APPS, "usecases", "storage", "clients", "errors"]:
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.parse(path.read_text()).body:
                if isinstance(node, ast.ClassDef) and node.name not in ("Command", "Migration"):
                    homes[node.name].append(str(path.relative_to(ROOT)))
    assert "Study" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
