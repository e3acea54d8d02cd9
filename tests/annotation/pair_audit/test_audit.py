from collections import Counter

import pytest
from django.core.management import CommandError

from annotation.campaigns.membership import lock_answers
from annotation.models import Assignment, Campaign
from tests.annotation.readers import answer, make_pair_set, open_study, radiologists, ward
from tests.factories import make_label_set
from training.models import Pair

STRATA = ("labeled_tp", "tn", "unlabeled")
SUBTYPES = ("pleural_effusion/small/left", "cardiomegaly/mild", "atelectasis")
# The PU-DPO paper's Table 7, as yes, unsure and no within each stratum. What is missing was left blank.
TABLE_7 = {
    "labeled_tp": {
        "chosen_right": (14, 4, 2),
        "edit_right": (19, 0, 0),
        "rest_unchanged": (18, 0, 1),
        "usable": (19, 1, 0),
    },
    "tn": {"chosen_right": (20, 0, 0), "edit_right": (20, 0, 0), "rest_unchanged": (19, 0, 1), "usable": (20, 0, 0)},
    "unlabeled": {
        "chosen_right": (28, 0, 2),
        "edit_right": (29, 0, 1),
        "rest_unchanged": (30, 0, 0),
        "usable": (28, 0, 1),
    },
}


@pytest.fixture
def dataset(db):
    """Sixteen pairs of each subtype and stratum."""
    dataset = ward(48)
    studies = list(dataset.studies.order_by("pk"))
    pairs = [(study, subtype, STRATA[index % 3]) for index, study in enumerate(studies) for subtype in SUBTYPES]
    make_pair_set(make_label_set(dataset, "rules", "report", {}), pairs)
    radiologists("ada", "bo")
    return dataset


def audit(command, *arguments):
    return Campaign.objects.get(name=command("pair_audit", "--dataset", "ward", *arguments)["name"])


def one_pair(command, *arguments):
    sizes = ("--findings", "cardiomegaly", "--labeled-tp", 0, "--tn", 0, "--unlabeled", 1)
    return list(audit(command, *sizes, *arguments).cases.get().assignments.all())


def test_the_forms_defaults_sample_as_the_paper_does(researcher_client, dataset):
    form = researcher_client.get("/admin/launch/pair-audit/").context["form"]
    defaults = {field.name: field.value() for field in form if field.value() is not None} | {"dataset": "ward"}

    assert "70 pairs" in researcher_client.post("/admin/launch/pair-audit/preview/", defaults).text
    researcher_client.post("/admin/launch/pair-audit/", defaults)

    drawn = Counter(Campaign.objects.get().cases.values_list("pair__subtype", "pair__stratum"))
    assert drawn == {
        (subtype, name): size for subtype in SUBTYPES[:2] for name, size in zip(STRATA, (10, 10, 15), strict=True)
    }


def test_the_papers_verdicts_give_the_papers_table(command, researcher_client, dataset):
    campaign = audit(command, "--readers", "ada")
    for stratum, questions in TABLE_7.items():
        verdicts = {
            name: ["yes"] * yes + ["unsure"] * unsure + ["no"] * no + [""]
            for name, (yes, unsure, no) in questions.items()
        }
        for index, assignment in enumerate(Assignment.objects.filter(case__stratum=stratum)):
            answer(assignment, {name: said[index] for name, said in verdicts.items()})

    groups = command("audit_results", campaign.name)["groups"]

    def percents(group, question):
        return [round(100 * groups[group][question]["rate"][part], 1) for part in ("value", "low", "high")]

    assert percents("all", "chosen_right") == [88.6, 79.0, 94.1]
    assert percents("all", "edit_right") == [98.6, 92.2, 99.7]
    assert percents("all", "usable") == [97.1, 90.0, 99.2]
    assert percents("labeled_tp", "chosen_right") == [70.0, 48.1, 85.5]
    assert percents("tn", "chosen_right") == [100.0, 83.9, 100.0]
    assert [
        sum(groups[name]["chosen_right"][said] for said in ("yes", "unsure", "no"))
        for name in ("cardiomegaly", "pleural_effusion")
    ] == [35, 35]
    assert "88.6% <small>[79.0, 94.1]" in researcher_client.get(f"/pair-audits/{campaign.pk}/results/").text
    assert "all,chosen_right,70,62,4,4,0.885" in researcher_client.get(f"/pair-audits/{campaign.pk}/results.csv").text


def test_a_pair_is_unusable_while_any_reader_says_so(command, dataset):
    first, second = one_pair(command, "--readers", "ada", "bo", "--readers-per-case", 2)

    answer(first, {"usable": "no"})
    answer(second, {"usable": "yes"})
    assert Pair.objects.get(usable=False) == first.case.pair

    answer(first, {"usable": "unsure"})
    assert not Pair.objects.filter(usable=False).exists()


@pytest.mark.parametrize(
    ("stratum", "edit", "marked"),
    [
        ("labeled-tp", "<del>removes</del>", "<del>The heart is mildly enlarged. </del>Lungs clear."),
        ("tn", "<ins>inserts</ins>", "<ins>The heart is mildly enlarged. </ins>Lungs clear."),
    ],
)
def test_the_page_shows_the_target_the_edit_and_the_report(command, client, dataset, stratum, edit, marked):
    (assignment,) = one_pair(command, "--readers", "ada", "--unlabeled", 0, f"--{stratum}", 1)
    client.force_login(assignment.reader.user)

    page = client.get(assignment.get_absolute_url()).text

    for expected in ("Mild cardiomegaly", edit, marked, "The lungs are clear.", "what the report itself omits"):
        assert expected in page


def test_an_audit_never_shows_a_study_that_its_reader_is_blinded_to(command, client, dataset):
    (assignment,) = one_pair(command, "--readers", "ada")
    study = open_study(dataset, [assignment.reader.user])
    client.force_login(assignment.reader.user)

    assert client.get(assignment.get_absolute_url()).status_code == 404
    assert assignment.get_absolute_url() not in client.get("/reading/").text
    lock_answers(study.readers.get())
    assert assignment.get_absolute_url() in client.get("/reading/").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--findings", "edema"], "has pairs of: atelectasis, cardiomegaly, pleural_effusion"),
        (["--pair-set", 0], "no finished pair set 0"),
        (["--tn", -1], "cannot be -1. It must be at least 0"),
    ],
)
def test_a_mistake_is_named(command, dataset, arguments, message):
    with pytest.raises(CommandError, match=message):
        audit(command, *arguments)
