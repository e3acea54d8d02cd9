"""Metrics of the drafts' text against the reports' text, from the scores of single studies."""

from collections.abc import Sequence

import numpy as np

from evaluation.bootstrap import Statistic
from evaluation.reports.metrics.figures import TEXT, Figure, Key
from evaluation.reports.metrics.sample import EvaluationSet, Output

MEANS = ("rouge1", "rouge2", "rougeL", "bertscore", "radgraph", "radcliq")


def text_figures(sample: EvaluationSet, output: Output, others: Sequence[str] = ()) -> dict[Key, Figure]:
    reason = "no study has both a draft and a report" if output.drafted.any() else output.if_no_drafts
    studies = len(sample.patients)
    totals = sample.resamples.totals(np.nan_to_num(output.scores.get("ngrams", np.zeros((studies, 10)))))
    statistics = {f"bleu{order}": corpus_bleu(totals, order) for order in (1, 4)}
    statistics |= {
        name: sample.resamples.mean(output.scores.get(name, np.full(studies, np.nan))) for name in (*MEANS, *others)
    }
    return {(TEXT, metric): Figure(statistic, reason) for metric, statistic in statistics.items()}


def corpus_bleu(totals: Statistic, order: int) -> Statistic:
    """SacreBLEU's corpus score, on a scale of 0 to 1, for each row of summed `overlap.ngram_counts`."""
    from sacrebleu import BLEU

    scores = []
    for draft_length, report_length, *ngrams in totals.round().astype(int).tolist():
        matched, written = ngrams[:order], ngrams[4 : 4 + order]
        bleu = BLEU.compute_bleu(matched, written, draft_length, report_length, "exp", max_ngram_order=order)
        scores.append(bleu.score / 100 if report_length else np.nan)
    return np.array(scores)
