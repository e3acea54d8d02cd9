import numpy as np
import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve

from evaluation.estimates import Estimate
from evaluation.reports.metrics.comparison import compare, outcome
from evaluation.reports.metrics.labels import label_figures
from evaluation.reports.metrics.preferences import auc_figures, calibration_figures, reliability
from evaluation.reports.metrics.sample import EvaluationSet, Output, Policy
from evaluation.reports.metrics.texts import text_figures
from evaluation.reports.scorers.overlap import Overlap
from evaluation.votes import ABSENT, NO_OPINION, PRESENT, UNCERTAIN, UNMENTIONED, no_opinions
from studies.findings import CHEXPERT_FINDINGS, TARGET_FINDINGS

HEART = CHEXPERT_FINDINGS.index("cardiomegaly")
TARGETS = [CHEXPERT_FINDINGS.index(finding) for finding in TARGET_FINDINGS]


def random_case(policy=None):
    random = np.random.default_rng(3)
    reference, labels = random.choice([UNMENTIONED, PRESENT, ABSENT, UNCERTAIN], size=(2, 60, 14)).astype(np.int8)
    sample = EvaluationSet(np.arange(60) // 2, reference, no_opinions(60, CHEXPERT_FINDINGS), policy or Policy())
    return sample, Output(labels, random.integers(-3, 4, size=(60, 14)) * 0.7)


def hearts(codes):
    labels = np.full((len(codes), 14), UNMENTIONED, dtype=np.int8)
    labels[:, HEART] = codes
    labels[np.array(codes) == NO_OPINION] = NO_OPINION
    return labels


def drafts(*codes):
    return Output(hearts(codes), np.full((len(codes), 14), np.nan))


def reference(*codes, reports=None):
    return EvaluationSet(np.arange(len(codes)), hearts(codes), hearts(reports or codes))


def values(sample, output, measure):
    return {key: figure.statistic[0] for key, figure in measure(sample, output).items()}


@pytest.mark.parametrize("average", ["micro", "macro"])
@pytest.mark.parametrize(("size", "columns"), [(3, TARGETS), (14, list(range(14)))])
def test_averages_equal_scikit_learns(average, size, columns):
    sample, output = random_case()
    truth, stated = (np.isin(codes[:, columns], [PRESENT, UNCERTAIN]) for codes in (sample.reference, output.labels))
    found, scope = values(sample, output, label_figures), f"{average}_{size}"
    assert found[scope, "f1"] == pytest.approx(metrics.f1_score(truth, stated, average=average))
    assert found[scope, "sensitivity"] == pytest.approx(metrics.recall_score(truth, stated, average=average))
    assert found[scope, "specificity"] == pytest.approx(metrics.recall_score(~truth, ~stated, average=average))


@pytest.mark.parametrize(
    ("policy", "positive", "negative", "states"),
    [
        (Policy("negative", "negative"), [PRESENT], [ABSENT, UNCERTAIN, UNMENTIONED], [PRESENT]),
        (Policy("positive", "exclude"), [PRESENT, UNCERTAIN], [ABSENT], [PRESENT, UNCERTAIN]),
        (Policy("exclude", "exclude"), [PRESENT], [ABSENT], [PRESENT, UNCERTAIN]),
    ],
)
def test_a_policy_decides_which_studies_count_and_how(policy, positive, negative, states):
    sample, output = random_case(policy)
    kept = np.isin(sample.reference[:, HEART], positive + negative)
    truth = np.isin(sample.reference[kept, HEART], positive)
    f1 = metrics.f1_score(truth, np.isin(output.labels[kept, HEART], states))
    assert values(sample, output, label_figures)["cardiomegaly", "f1"] == pytest.approx(f1)
    auc = metrics.roc_auc_score(truth, output.preferences[kept, HEART])
    assert values(sample, output, auc_figures)["cardiomegaly", "auc"] == pytest.approx(auc)


def test_kinds_of_error_by_hand():
    sample = reference(
        *[PRESENT, PRESENT, PRESENT, UNCERTAIN, PRESENT, ABSENT, ABSENT, ABSENT],
        reports=[UNMENTIONED, UNMENTIONED, UNMENTIONED, PRESENT, ABSENT, ABSENT, ABSENT, UNMENTIONED],
    )
    output = drafts(PRESENT, UNMENTIONED, UNMENTIONED, ABSENT, PRESENT, UNCERTAIN, ABSENT, UNMENTIONED)
    found = values(sample, output, label_figures)
    rates = [
        found["cardiomegaly", name] for name in ("omissions", "wrong_values", "hallucinations", "omission_recovery")
    ]
    assert rates == pytest.approx([2 / 5, 1 / 5, 1 / 3, 1 / 3])


def test_calibration_equals_scikit_learns():
    sample, output = random_case()
    output.preferences[:] += 0.01  # Off the edge between two bins.
    truth, probability = sample.positive[:, HEART], expit(output.preferences[:, HEART])
    found = values(sample, output, calibration_figures)
    assert found["cardiomegaly", "brier"] == pytest.approx(metrics.brier_score_loss(truth, probability))
    assert found["cardiomegaly", "log_loss"] == pytest.approx(metrics.log_loss(truth, probability))
    observed, predicted = calibration_curve(truth, probability, n_bins=10)
    points = reliability(sample, output, "cardiomegaly")
    assert [point.probability for point in points] == pytest.approx(predicted)
    assert [point.positive_share.value for point in points] == pytest.approx(observed)
    sizes = np.histogram(probability, 10, (0, 1))[0]
    assert found["cardiomegaly", "ece"] == pytest.approx(
        np.average(abs(observed - predicted), weights=sizes[sizes > 0])
    )


def test_bleu_and_rouge_equal_their_packages_on_a_resample_too():
    written = ["The heart is enlarged.", "No effusion, no pneumothorax.", "Clear lungs. The heart is normal in size."]
    reports = ["The heart is mildly enlarged.", "No pleural effusion or pneumothorax.", "The heart is normal in size."]
    rows = Overlap().score(written, reports)
    scores = {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}
    sample = reference(ABSENT, ABSENT, ABSENT)
    figures = text_figures(sample, Output(hearts([ABSENT] * 3), np.zeros((3, 14)), scores))
    for resample in range(5):
        pairs = np.repeat([written, reports], sample.resamples.counts[resample], axis=1).tolist()
        for order in (1, 4):
            bleu = sacrebleu.BLEU(max_ngram_order=order).corpus_score(pairs[0], [pairs[1]]).score
            assert figures["text", f"bleu{order}"].statistic[resample] == pytest.approx(bleu / 100)
        for name in ("rouge1", "rouge2", "rougeL"):
            rouge = [
                RougeScorer([name]).score(report, draft)[name].fmeasure for draft, report in zip(*pairs, strict=True)
            ]
            assert figures["text", name].statistic[resample] == pytest.approx(np.mean(rouge))


def test_a_finding_without_positives_is_undefined_and_stays_out_of_the_macro_average():
    output = drafts(PRESENT, ABSENT)
    output.labels[:, CHEXPERT_FINDINGS.index("atelectasis")] = PRESENT
    (estimates,) = compare(reference(PRESENT, ABSENT), [output], label_figures).estimates
    assert estimates["atelectasis", "f1"] == Estimate.undefined("no positives")
    assert estimates["macro_3", "f1"].value == 1


def test_a_difference_is_over_the_studies_that_both_models_have():
    outputs = [drafts(PRESENT, ABSENT, ABSENT), drafts(PRESENT, NO_OPINION, NO_OPINION)]
    comparison = compare(reference(PRESENT, PRESENT, PRESENT), outputs, label_figures)
    assert [each["cardiomegaly", "sensitivity"].value for each in comparison.estimates] == pytest.approx([1 / 3, 1])
    assert comparison.differences[0]["cardiomegaly", "sensitivity"].value == 0


def test_fewer_hallucinations_are_better_and_an_interval_around_zero_settles_nothing():
    fall = Estimate(-0.2, -0.3, -0.1)
    assert (outcome("hallucinations", fall), outcome("f1", fall)) == ("better", "worse")
    assert outcome("f1", Estimate(0.2, 0.0, 0.4)) == "unsettled"
