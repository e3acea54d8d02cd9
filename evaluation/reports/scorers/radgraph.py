"""RadGraph: the entities and relations in a report, read by the copy of the model that RadEval carries."""

import json
from collections.abc import Callable, Hashable, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evaluation.reports.scorers.radeval import radeval_module
from evaluation.reports.scorers.scorer import ScorerUnavailable
from inference.backbones.location import gist

Entity = tuple[str, str]
"""Its words and its label."""


@dataclass(frozen=True)
class Graph:
    entities: frozenset[Entity]
    relations: frozenset[tuple[Entity, str, Entity]]
    partial: frozenset[tuple[Entity, bool]]
    """Each entity, and whether any relation leaves it."""

    @classmethod
    def parse(cls, annotation: dict[str, Any]) -> "Graph":
        nodes = annotation["entities"]
        entities = {key: (node["tokens"], node["label"]) for key, node in nodes.items()}
        return cls(
            frozenset(entities.values()),
            frozenset((entities[key], kind, entities[to]) for key in nodes for kind, to in nodes[key]["relations"]),
            frozenset((entities[key], bool(nodes[key]["relations"])) for key in nodes),
        )


class RadGraph:
    name = "radgraph"

    def __init__(self, annotate: Callable[[list[str]], dict[str, Any]], version: str = "") -> None:
        self._annotate, self.version = annotate, version

    @classmethod
    def load(cls, folder: Path) -> "RadGraph":
        """The weights are in `folder`/radgraph, and are downloaded to there if they are missing.

        RadEval also loads BiomedBERT by its hub name, for which transformers takes a folder of that name first.
        """
        model_class = radeval_module("metrics.radgraph").RadGraph
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                model = model_class(model_type="radgraph", model_cache_dir=str(folder))
        except Exception as error:  # RadEval raises nothing narrower.
            raise ScorerUnavailable(f"RadGraph cannot be loaded ({gist(error)}). {_remedy(folder)}") from error
        return cls(model.requires_grad_(False), str(folder))

    def score(self, drafts: Sequence[str], reports: Sequence[str]) -> list[dict[str, Any]]:
        """`radgraph` is the partial F1 that papers report; RadCliQ takes the mean of entity F1 and relation F1."""
        texts = list(dict.fromkeys([*drafts, *reports]))
        worded = [text for text in texts if text.strip()]
        annotations = self._annotate(worded) if worded else {}
        graphs = dict.fromkeys(texts, Graph.parse({"entities": {}}))
        graphs |= {text: Graph.parse(annotations[str(index)]) for index, text in enumerate(worded)}
        return [
            {
                "radgraph": set_f1(draft.partial, report.partial),
                "radgraph_mean": (set_f1(draft.entities, report.entities) + set_f1(draft.relations, report.relations))
                / 2,
            }
            for draft, report in zip(map(graphs.__getitem__, drafts), map(graphs.__getitem__, reports), strict=True)
        ]


def set_f1(first: frozenset[Hashable], second: frozenset[Hashable]) -> float:
    return 2 * len(first & second) / max(1, len(first) + len(second))


def _remedy(folder: Path) -> str:
    with suppress(OSError, ValueError, KeyError):
        config = json.loads((folder / "radgraph" / "config.json").read_text())
        encoder = config["dataset_reader"]["token_indexers"]["bert"]["model_name"]
        if not (folder / encoder).is_dir():
            return f"It also needs the hub's {encoder}. Put a copy under that name in the folder OVERREAD_SCORERS."
    return (
        "Unpack radgraph.tar.gz from the hub's StanfordAIMI/RRG_scorers into radgraph/ in the folder OVERREAD_SCORERS."
    )
