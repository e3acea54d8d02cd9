from collections import Counter
from itertools import islice
from pathlib import Path

from inference.inputs import ModelInput
from training.batches import Example, batches
from training.methods import TrainingMethod
from training.presets import Settings


def pairs(subtype, labeled, unlabeled, stratum=""):
    return [
        Example(
            ModelInput.of_file(Path(), f"{subtype}{stratum}{index}"),
            [],
            subtype=subtype,
            stratum=stratum,
            labeled=index < labeled,
        )
        for index in range(labeled + unlabeled)
    ]


def draw(method, examples, rates=None, prevalence=None, **settings):
    return list(islice(batches(method, examples, Settings(batch=4, **settings), rates or {}, prevalence or {}), 400))


def test_subtypes_are_drawn_evenly_and_each_batch_is_half_labeled():
    drawn = draw(TrainingMethod.DPO, [*pairs("common", 50, 400), *pairs("rare", 3, 5), *pairs("one-sided", 0, 9)])
    assert all([pair.labeled for pair in batch.examples] == [True, True, False, False] for batch in drawn)
    subtypes = Counter(frozenset(pair.subtype for pair in batch.examples) for batch in drawn)
    assert subtypes.keys() == {frozenset({"common"}), frozenset({"rare"})}
    assert min(subtypes.values()) > 170


def test_methods_with_one_seed_share_their_batches():
    examples = pairs("a", 9, 9)
    dpo, pu_dpo = draw(TrainingMethod.DPO, examples), draw(TrainingMethod.PU_DPO, examples, {"a": {"": 0.2}})
    assert [batch.examples for batch in dpo] == [batch.examples for batch in pu_dpo]
    assert dpo != draw(TrainingMethod.DPO, examples, seed=1)


def test_a_batch_stays_within_one_stratum_and_gets_its_rate_and_prevalence():
    examples = [*pairs("a", 4, 4, "AP"), *pairs("a", 4, 4, "PA")]
    rates, prevalence = {"a": {"AP": 0.3, "PA": 0.1}}, {"a": {"AP": 0.05, "PA": 0.02}}
    drawn = draw(TrainingMethod.PU_DPO, examples, rates, prevalence, natural_weighting=True)
    seen = {(pair.stratum, batch.hidden_rate, batch.labeled_share) for batch in drawn for pair in batch.examples}
    assert seen == {("AP", 0.3, 0.05), ("PA", 0.1, 0.02)}


def test_sft_sees_every_report_once_an_epoch_unless_it_is_balanced():
    reports = [
        Example(ModelInput.of_file(Path(), str(index)), [], stated=["edema"] * (index < 2)) for index in range(20)
    ]
    assert len({report.digest for batch in draw(TrainingMethod.SFT, reports)[:5] for report in batch.examples}) == 20
    assert {
        sum(bool(each.stated) for each in batch.examples) for batch in draw(TrainingMethod.SFT, reports, balanced=True)
    } == {2}


def test_condensed_reports_are_cut_to_their_first_word_but_for_some_of_each_half():
    texts = ["Findings: No edema.", "Findings: There is edema."]
    reports = [
        Example(ModelInput.of_file(Path(), ""), [text], ["edema"] * index, text[:-1])
        for index, text in enumerate(texts)
    ]
    batch = draw(TrainingMethod.SFT, reports, balanced=True, whole_every=2)[0]
    assert [(*each.responses, each.finished) for each in batch.examples] == [
        (texts[1], True),
        ("Findings: There", False),
        (texts[0], True),
        ("Findings: No", False),
    ]
