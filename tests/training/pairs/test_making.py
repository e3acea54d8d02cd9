import errno
from collections import Counter

import pytest
from django.core.management import CommandError

from studies.models import Study
from tests.factories import make_label_set
from tests.training.wards import DENYING, NORMAL, REST, SILENT, STATING, add_studies, labelled
from training.models import Drop, Pair, PairSet, Sample


@pytest.fixture
def make(command, ward, generator):
    def run(pairs, *flags, subtypes=("cardiomegaly/mild",)):
        return command(
            "pairs", "--dataset", "ward", "--model", "scripted", "--pairs", pairs, "--subtypes", *subtypes, *flags
        )

    return run


def test_half_the_pairs_are_labeled_and_none_is_of_a_test_study(make, generator):
    result = make(8, "--validation-pairs", 2)
    counts = Counter((pair.study.split, pair.labeled) for pair in Pair.objects.all())
    assert counts == {("train", True): 4, ("train", False): 4, ("validation", True): 1, ("validation", False): 1}
    assert (result["pairs"], result["drops"], result["notes"]) == (10, {}, [])
    assert len(generator.drawn) == 10
    assert {(sampling.temperature, sampling.top_p) for _, sampling in generator.drawn} == {(0.7, 0.95)}


def test_the_stratum_says_what_the_report_said(make):
    make(16)
    strata = {(pair.study.report.findings, pair.stratum) for pair in Pair.objects.all()}
    assert strata == {(STATING, "labeled_tp"), (DENYING, "tn"), (SILENT, "unlabeled")}


def test_a_scarce_subtype_takes_up_to_four_samples_of_an_image(make):
    result = make(40)
    assert set(Counter(pair.study_id for pair in Pair.objects.filter(stratum="labeled_tp")).values()) == {4}
    assert result["notes"] == ["Mild cardiomegaly has 16 labeled training pairs, not the 20 asked for."]


def test_subtypes_and_later_sets_share_their_samples(make, generator):
    make(8, subtypes=["cardiomegaly/mild", "cardiomegaly"])
    assert (Pair.objects.count(), len(generator.drawn)) == (16, 8)
    make(6)
    assert (PairSet.objects.count(), len(generator.drawn)) == (2, 8)


def test_the_same_inputs_give_the_same_set_until_the_labels_change(make, ward):
    first = make(8)["pair_set"]
    assert make(8)["pair_set"] == first
    ward.label_sets.get().rows.filter(labels__cardiomegaly="absent").update(labels={})
    assert make(8)["pair_set"] != first


def test_a_study_whose_sample_fails_keeps_its_place(make, generator):
    make(6, "--seed", 1)
    unhindered = set(Pair.objects.values_list("study", flat=True))
    unlucky = min(unhindered)
    PairSet.objects.all().delete()
    Sample.objects.all().delete()
    generator.script = lambda image, seed: NORMAL[:-9] if image.study_id == unlucky else NORMAL
    result = make(6, "--seed", 1)
    assert set(Pair.objects.values_list("study", flat=True)) == unhindered
    assert [pair.study_id for pair in Pair.objects.all() if pair.from_report] == [unlucky]
    assert result["drops"] == {"cut_off": 4}


def test_a_model_that_cannot_write_is_given_up_on_early(make, generator):
    generator.script = lambda image, seed: "Findings: a cat on a mat."
    result = make(16)
    assert len(generator.drawn) == 8
    assert result["drops"] == {"garbled": 8}
    assert all(pair.from_report for pair in Pair.objects.all())
    assert "The reference report is the base of 12 of 12 pairs" in result["notes"][0]


def test_a_real_model_with_random_weights_falls_back_to_the_reports(command, ward, tiny_model):
    result = command("pairs", "--dataset", "ward", "--pairs", 8, "--subtypes", "cardiomegaly")
    assert result["pairs"] == 8
    assert "The reference report is the base of 8 of 8 pairs" in result["notes"][0]


def test_a_full_disk_fails_the_job_and_keeps_the_pairs_made_so_far(make, generator):
    def fill_the_disk(image, seed):
        if len(generator.drawn) == 8:
            raise OSError(errno.ENOSPC, "No space left on device")
        return NORMAL

    generator.script = fill_the_disk
    with pytest.raises(CommandError, match="The disk is full"):
        make(16)
    assert (Pair.objects.count(), PairSet.objects.get().complete) == (8, False)
    generator.script = lambda image, seed: NORMAL
    assert make(16)["pairs"] == len(generator.drawn) == 16


def test_studies_of_a_reference_kept_for_evaluation_give_no_pairs(make, ward):
    reserved = list(Study.objects.filter(report__findings=DENYING))
    make_label_set(ward, "readers", "image", {study: {} for study in reserved}, for_hidden_rates=False)
    make(16)
    assert set(Pair.objects.values_list("stratum", flat=True)) == {"labeled_tp", "unlabeled"}


def test_uncertain_counts_as_stated_unless_set_otherwise(make, ward):
    (doubtful,) = add_studies(ward, [f"Possible mild cardiomegaly. {REST}"])
    labelled(ward)
    stated, unstated = make(20)["pair_set"], make(20, "--uncertain", "negative")["pair_set"]
    assert set(doubtful.pairs.values_list("pair_set", "stratum")) == {(stated, "labeled_tp"), (unstated, "unlabeled")}


def test_pairs_can_be_made_from_the_reports_alone(command, ward):
    result = command("pairs", "--dataset", "ward", "--from-reports", "--pairs", 8)
    assert (result["pairs"], result["subtypes"]) == (8, ["cardiomegaly"])
    assert Pair.objects.filter(stratum="labeled_tp").first().rejected == f"Findings: {REST}"
    assert not Drop.objects.exists()


def test_a_report_with_a_broken_sentence_is_dropped_and_counted(command, ward):
    (broken,) = add_studies(ward, [f"{STATING} The tip of the left PICC is at the XXXX."])
    labelled(ward)
    result = command("pairs", "--dataset", "ward", "--from-reports", "--pairs", 10)
    assert (result["drops"], broken.pairs.count()) == ({"broken": 1}, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--subtypes", "edema"], "no labeled positives"),
        (["--subtypes", "cardiomegaly/left"], "is no subtype"),
        (["--subtypes", "no_finding"], "nothing that a report can omit"),
        (["--pairs", "1"], "at least 2 pairs"),
        (["--seed", "-1"], "Seed cannot be -1"),
        (["--editor", "llm"], "Set OVERREAD_LLM_URL"),
        (["--contrast-prompt", "prompt.txt"], "Add --editor llm"),
        (["--reports", "chexbert"], "no label set 'chexbert'"),
    ],
)
def test_a_mistake_is_refused_before_any_work(command, ward, flags, message):
    with pytest.raises(CommandError, match=message):
        command("pairs", "--dataset", "ward", "--from-reports", *flags)
    assert not PairSet.objects.exists()
