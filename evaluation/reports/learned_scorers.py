"""Loading the scorers that need weights, from where the settings say. Each may raise `ScorerUnavailable`."""

from collections.abc import Callable, Iterable, Iterator

from django.conf import settings

from errors import UserError
from evaluation.reports.scorers.radcliq import RadCliQ
from evaluation.reports.scorers.radeval import RadEvalScorer
from evaluation.reports.scorers.radgraph import RadGraph
from evaluation.reports.scorers.scorer import RADEVAL, Scorer, ScorerUnavailable
from inference.backbones.location import locate

DISTILROBERTA = "distilbert/distilroberta-base"


def load_bertscore() -> Scorer:
    own_copy = settings.SCORERS_FOLDER / "distilroberta-base"
    try:
        from transformers.utils import logging

        from evaluation.reports.scorers.bertscore import BertScore

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        return BertScore(locate(str(own_copy) if own_copy.is_dir() else DISTILROBERTA))
    except ImportError as error:
        raise ScorerUnavailable(f"BERTScore needs {error.name}. Install Overread with its `worker` extra.") from error
    except (UserError, OSError, ValueError) as error:
        raise ScorerUnavailable(
            f"BERTScore needs the hub's {DISTILROBERTA}, which cannot be downloaded or read here. "
            "Put a copy of it in distilroberta-base/ in the folder OVERREAD_SCORERS."
        ) from error


def load_radgraph() -> Scorer:
    return RadGraph.load(settings.SCORERS_FOLDER)


def load_radcliq() -> Scorer:
    try:
        radgraph = load_radgraph()
        from studies.labelers.chexbert import Chexbert, find_checkpoint

        chexbert = Chexbert(find_checkpoint(settings.CHEXBERT))
        return RadCliQ(radgraph, load_bertscore(), chexbert.vectors)
    except UserError as error:
        raise ScorerUnavailable(f"RadCliQ is built on RadGraph, CheXbert and BERTScore. {error}") from error


LOADERS: dict[str, Callable[[], Scorer]] = {
    "bertscore": load_bertscore,
    "radgraph": load_radgraph,
    "radcliq": load_radcliq,
}


def load_scorers(names: Iterable[str], missing: dict[str, str]) -> Iterator[Scorer]:
    """One at a time, ours or RadEval's. `missing` gets the remedy for each that is unavailable."""
    for name in names:
        try:
            scorer = RadEvalScorer(name.removeprefix(RADEVAL)) if name.startswith(RADEVAL) else LOADERS[name]()
        except ScorerUnavailable as error:
            missing[name] = str(error)
        else:
            yield scorer
