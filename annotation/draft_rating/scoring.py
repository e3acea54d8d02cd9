"""What the automatic metrics make of the reports that readers rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotation.draft_rating.models import Matchup
from evaluation.reports.metrics.figures import METRICS
from evaluation.reports.metrics.texts import corpus_bleu
from evaluation.reports.rewards import few_errors, finding_f1
from evaluation.reports.scorers.overlap import Overlap
from evaluation.reports.scorers.scorer import RADEVAL, Scorer
from studies.findings.store import site_vocabulary


class PlainScores:
    """All that need no weights."""

    name = version = "plain"

    def score(self, drafts: Sequence[str], reports: Sequence[str]) -> list[dict[str, Any]]:
        scores, vocabulary = Overlap().score(drafts, reports), site_vocabulary()
        errors, f1s = few_errors(drafts, reports, vocabulary), finding_f1(drafts, reports, vocabulary)
        for each, error, f1 in zip(scores, errors, f1s, strict=True):
            ngrams = np.array([each.pop("ngrams")])
            each |= {f"bleu{order}": float(corpus_bleu(ngrams, order)[0]) for order in (1, 4)}
            each |= {"significant_errors": -error, "f1": f1}
        return scores


def add_scores(matchups: Sequence[Matchup], scorer: Scorer) -> None:
    """Against the original report, where there is one. The caller saves them."""
    places = [(each, source) for each in matchups if each.reference for source in (0, 1)]
    drafts = [" ".join(each.sentences[source]) for each, source in places]
    scored = scorer.score(drafts, [each.reference for each, _ in places]) if places else []
    for (matchup, source), scores in zip(places, scored, strict=True):
        matchup.scores[source] |= {name: value for name, value in scores.items() if name in METRICS or RADEVAL in name}
