"""How well the edit alone tells a labeled pair from an unlabeled one. A model can learn that without the image."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from evaluation.bootstrap import Resamples, interval
from evaluation.estimates import Estimate
from studies.reports.qualifiers import words_of

FOLDS = 5
MOST_PAIRS = 1000
"""Of each subtype. More would narrow the interval to no purpose."""
FEWEST_STUDIES = 2 * FOLDS


@dataclass(frozen=True)
class PairEdit:
    with_finding: str
    without_finding: str
    labeled: bool
    study: int


def leak(edits: Sequence[PairEdit]) -> Estimate:
    """The cross-validated AUC of TF-IDF on the words that differ. At 0.5 or under, they tell nothing."""
    labeled, studies = np.array([each.labeled for each in edits]), np.array([each.study for each in edits])
    if not edits or min(len(set(studies[labeled])), len(set(studies[~labeled]))) < FEWEST_STUDIES:
        return Estimate.undefined(f"it takes {FEWEST_STUDIES} labeled and {FEWEST_STUDIES} unlabeled studies")
    classifier = make_pipeline(TfidfVectorizer(analyzer=differing_words), LogisticRegression(class_weight="balanced"))
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    scores = cross_val_predict(classifier, edits, labeled, groups=studies, cv=folds, method="decision_function")
    return interval(Resamples(studies).auc(labeled, scores))


def differing_words(edit: PairEdit) -> list[str]:
    """Each marked by the version that has more of it."""
    stating, silent = Counter(words_of(edit.with_finding)), Counter(words_of(edit.without_finding))
    return [
        *(f"+{word}" for word in (stating - silent).elements()),
        *(f"-{word}" for word in (silent - stating).elements()),
    ]
