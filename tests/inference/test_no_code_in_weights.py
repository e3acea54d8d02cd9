"""Whoever adds a way of loading weights must rule code out too. Each loader's own tests try a hostile file."""

import ast
import re

from django.conf import settings

REQUIRED = {
    r"(\w+\.)?Auto\w+\.from_pretrained": "trust_remote_code=False",
    r"torch\.load": "weights_only=True",
}
FORBIDDEN = r"(pickle|joblib|dill|marshal)\.loads?|torch\.(hub\.load|jit\.load)|(pd|pandas)\.read_pickle"
OWN_PIPE = "studies/images/gdcm_process.py"
"""It unpickles what its own child process wrote."""


def calls():
    for package in (*settings.OVERREAD_APPS, "clients"):
        for path in (settings.BASE_DIR / package).rglob("*.py"):
            if re.search("load|from_pretrained|pickle", source := path.read_text()):
                for node in ast.walk(ast.parse(source)):
                    if isinstance(node, ast.Call):
                        yield str(path.relative_to(settings.BASE_DIR)), ast.unparse(node.func), node


def test_no_call_unpickles_or_trusts_a_models_code():
    faults, checked = [], 0
    for path, function, call in calls():
        keywords = list(map(ast.unparse, call.keywords))
        needed = [keyword for pattern, keyword in REQUIRED.items() if re.fullmatch(pattern, function)]
        checked += len(needed)
        allows = {"allow_pickle=True", "trust_remote_code=True", "weights_only=False"} & set(keywords)
        if allows or set(needed) - set(keywords) or (re.fullmatch(FORBIDDEN, function) and path != OWN_PIPE):
            faults.append(f"{path}:{call.lineno}")
    assert faults == [] and checked > 5
