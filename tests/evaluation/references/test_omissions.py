import io

import pytest
from django.core.management import CommandError, call_command

from evaluation.references.omissions import OmissionTable
from tests.factories import make_label_set, make_study

CHOICE = ("--dataset", "ward", "--reports", "rules", "--reference", "truth")


def omission_rates(reports, reference):
    return {row.finding: row.figures for row in OmissionTable(reports, reference).rows()}


def test_the_hidden_rate_also_counts_reports_that_deny_the_finding(ward, command):
    figures = command("omissions", *CHOICE)["cardiomegaly"]
    counts = {"positive": 5, "omitted": 2, "unmentioned": 5, "hidden": 3, "unstated": 7, "denied": 1, "overcalled": 1}
    assert {name: figures[name] for name in counts} == counts
    assert figures["hidden_rate"]["value"] == pytest.approx(3 / 7)
    assert figures["omission_rate"] == pytest.approx({"value": 0.4, "low": 0.1176, "high": 0.7693}, abs=1e-4)


def test_an_uncertain_reference_can_count_as_positive(ward, command):
    figures = command("omissions", *CHOICE, "--uncertain", "positive")["cardiomegaly"]
    assert (figures["positive"], figures["omitted"]) == (6, 3)


def test_rates_break_down_by_severity_and_by_subgroup(ward, command):
    def omitted_of_positive(by):
        groups = command("omissions", *CHOICE, "--by", by)["cardiomegaly"]["groups"]
        return {name: (group["omitted"], group["positive"]) for name, group in groups.items()}

    assert omitted_of_positive("severity") == {"mild": (2, 3), "severe": (0, 2)}
    assert omitted_of_positive("sex") == {"female": (1, 3), "male": (1, 2)}


def test_a_stratified_sample_is_weighted_back_with_the_raw_rate_beside_it(ward):
    ward.images.rows.filter(study__sex="female").update(stratum="female", weight=10)
    ward.images.rows.filter(study__sex="male").update(stratum="male", weight=2)
    figures = omission_rates(ward.reports, ward.images)
    hidden = figures["cardiomegaly"].hidden_rate
    assert hidden.low < hidden.value == pytest.approx((2 * 10 + 1 * 2) / (3 * 10 + 4 * 2))
    assert figures["cardiomegaly"].raw["hidden_rate"].value == pytest.approx(3 / 7)
    none_hidden = figures["pleural_effusion"].hidden_rate
    assert none_hidden.value == 0
    assert none_hidden.high > 0.27  # Wilson's bound for 0 of 10 equal weights; unequal ones tell less.


def test_strata_of_one_study_do_not_make_a_rate_look_certain(ward):
    for index, row in enumerate(ward.images.rows.all()):
        ward.images.rows.filter(pk=row.pk).update(stratum=str(index), weight=5 + index)
    hidden = omission_rates(ward.reports, ward.images)["cardiomegaly"].hidden_rate
    assert hidden.high - hidden.low > 0.5


def test_a_finding_without_positives_has_no_omission_rate(ward, command):
    rate = command("omissions", *CHOICE)["pleural_effusion"]["omission_rate"]
    assert (rate["value"], rate["reason"]) == (None, "no positives")


def test_label_sets_without_a_shared_study_give_undefined_and_count_what_is_missing(ward):
    make_label_set(ward.dataset, "truth", "image", {make_study(ward.dataset, image=False): {}})
    output = io.StringIO()
    call_command("omissions", *CHOICE, stdout=output)
    assert "undefined (the label sets share no study)" in output.getvalue()
    assert "10 from truth, 1 from rules" in output.getvalue()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--reference", "rules"), "each once"),
        (("--reference", "x"), "no label set 'x'"),
        (("--by", "x"), "no attribute"),
    ],
)
def test_a_choice_that_cannot_work_is_named(ward, command, flags, message):
    with pytest.raises(CommandError, match=message):
        command("omissions", *CHOICE, *flags)
