"""Any metric of an installed RadEval, as a scorer."""

import inspect
import math
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

from errors import UserError
from evaluation.reports.scorers.scorer import RADEVAL, ScorerUnavailable
from inference.backbones.location import gist

HOW_TO_INSTALL = "Install Overread's extra `radgraph`, then run `pip install --no-deps radeval==2.2.1`."


class RadEvalScorer:
    def __init__(self, name: str) -> None:
        registry = radeval_module("metrics._registry")
        if name not in registry.METRIC_REGISTRY:
            raise UserError(f"RadEval has no metric {name!r}. Choose from {', '.join(registry.METRIC_REGISTRY)}.")
        self.name, self.version = f"{RADEVAL}{name}", version("radeval")
        try:
            kind = registry.get_metric_class(name)
            provider = inspect.signature(kind).parameters.get("provider")
            if kind.is_api_based and not (provider and provider.default == "hf"):
                raise ScorerUnavailable(f"RadEval's {name} would send the reports to an outside service.")
            self._metric = kind()
        except ImportError as error:
            raise ScorerUnavailable(f"RadEval's {name} needs the package {error.name}. Install it.") from error
        except OSError as error:
            raise ScorerUnavailable(f"RadEval's {name} cannot load its weights ({gist(error)}).") from error

    def score(self, drafts: Sequence[str], reports: Sequence[str]) -> list[dict[str, Any]]:
        """Several of its metrics divide by a draft's length, so an empty one is given as a full stop."""
        scores = self._metric.compute(list(reports), [draft or "." for draft in drafts], per_sample=True)
        return [
            {f"{RADEVAL}{key}": float(values[row]) for key, values in scores.items() if _is_number(values[row])}
            for row in range(len(drafts))
        ]


def _is_number(value: Any) -> bool:
    """A language model's answer may not parse."""
    return value is not None and math.isfinite(value)


def radeval_module(name: str) -> ModuleType:
    """RadEval 2.2.1 imports itself as both `radeval` and `RadEval`, and its top module downloads data.

    So its folder is given both names, without running that module.
    """
    installed = find_spec("radeval")
    if installed is None:
        raise ScorerUnavailable(f"The package RadEval is missing. {HOW_TO_INSTALL}")
    for package in {"radeval", "RadEval"} - sys.modules.keys():
        alias = ModuleSpec(package, None, is_package=True)
        alias.submodule_search_locations = installed.submodule_search_locations
        sys.modules[package] = module_from_spec(alias)
    try:
        return import_module(f"RadEval.{name}")
    except ImportError as error:
        raise ScorerUnavailable(f"RadEval cannot import {error.name}. {HOW_TO_INSTALL}") from error
