"""Starting further processes of this installation."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from django.conf import settings


def start_module(
    module: str, *arguments: object, variables: Mapping[str, str] = {}, **options: Any
) -> "subprocess.Popen[bytes]":
    """`python -m`, but an `inference.py` in the user's working folder cannot stand in for Overread's package."""
    path = os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, **variables, "PYTHONPATH": path, "PYTHONSAFEPATH": "1"}
    return subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], env=environment, **options)
