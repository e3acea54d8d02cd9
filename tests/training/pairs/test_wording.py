"""The edit must not give the label away."""

import csv
from collections import Counter
from dataclasses import asdict
from random import Random

import pytest

from inference.models import ReportModel
from inference.responses import Response
from studies.findings import BUILT_IN, Finding, Subtype
from studies.findings.models import SiteFinding
from studies.labelers.rules import read_report
from tests.factories import make_dataset, make_study
from tests.training.wards import REST, add_studies, labelled
from training.models import Pair
from training.pairs.leak import PairEdit, leak
from training.pairs.phrasebook import Phrasebook, claims_of

OTHER = "The heart is normal in size. The lungs are clear. There is no pneumothorax. The bones are intact."


def pairs_of(command, dataset, subtype, *flags):
    return command("pairs", "--dataset", dataset.name, "--from-reports", "--subtypes", subtype, *flags)


def test_both_halves_state_and_deny_alike_in_the_training_reports_own_words(command, db):
    dataset = make_dataset()
    stating = ["Tiny left effusion.", "There is a large right pleural effusion.", "Possible small bilateral effusions."]
    add_studies(dataset, [f"{each} {OTHER}" for each in (*stating * 4, *["No effusion is seen."] * 6, *[""] * 6)])
    for split in ("validation", "test"):
        add_studies(dataset, [f"Trace left effusion. {OTHER}", f"No effusion noted. {OTHER}"], split=split)
    labelled(dataset)
    result = pairs_of(command, dataset, "pleural_effusion", "--pairs", 24, "--validation-pairs", 2)

    def added(text):
        return text.removeprefix("Findings: ").removesuffix(OTHER).strip()

    halves = {True: Counter(), False: Counter()}
    for pair in Pair.objects.filter(study__split="train"):
        halves[pair.labeled].update([added(pair.with_finding), added(pair.without_finding)])
    assert halves[True] == halves[False] == {**dict.fromkeys(stating, 4), "No effusion is seen.": 6, "": 6}
    for pair in Pair.objects.filter(stratum="labeled_tp"):
        stated, reported = read_report(pair.with_finding), read_report(pair.study.report.text)
        assert (stated.subtypes, stated.labels) == (reported.subtypes, reported.labels)
    assert {added(pair.with_finding) for pair in Pair.objects.filter(study__split="validation")} <= set(stating)
    assert result["leak"]["pleural_effusion"]["value"] <= 0.5


def test_a_report_with_an_impression_alone_is_edited_there_in_either_stratum(command, db):
    dataset = make_dataset()
    for impression in (
        "Left basal atelectasis. No pneumothorax. The bones are intact.",
        "Low lung volumes. No pneumothorax. The bones are intact.",
        "Right lower lobe atelectasis is seen. The heart size is normal. No effusion.",
        "The aorta is tortuous. The heart size is normal. No effusion.",
    ):
        make_study(dataset, "None.", impression)
    labelled(dataset)
    pairs_of(command, dataset, "atelectasis")

    assert Counter(pair.labeled for pair in Pair.objects.all()) == {True: 2, False: 2}
    for pair in Pair.objects.all():
        stating, silent = Response.parse(pair.with_finding), Response.parse(pair.without_finding)
        assert (stating.findings, silent.findings) == ("", "")
        assert stating.impression.removesuffix(silent.impression).strip() in (
            "Left basal atelectasis.",
            "Right lower lobe atelectasis is seen.",
        )


def test_a_report_is_not_corrected_against_its_own_labels(command, db):
    dataset, rest = make_dataset(), f"Left jugular catheter. Right chest tube. {REST}"
    add_studies(dataset, [f"Cardiomegaly. {rest}", rest])
    labelled(dataset).rows.filter(subtypes__icontains="cardiomegaly").update(subtypes=["support_devices/left"])
    pairs_of(command, dataset, "cardiomegaly")
    assert {pair.without_finding for pair in Pair.objects.all()} == {f"Findings: {rest}"}


def test_a_finding_that_a_site_has_added_gets_pairs(command, db):
    SiteFinding.objects.create(**asdict(Finding("azygos_lobe", "Azygos lobe")))
    dataset = make_dataset()
    add_studies(dataset, [f"Azygos lobe and a calcified granuloma. {REST}", f"No azygos lobe. {REST}"])
    command("label", "--dataset", dataset.name)
    pairs_of(command, dataset, "azygos_lobe")

    assert set(Pair.objects.values_list("with_finding", "without_finding")) == {
        (f"Findings: Azygos lobe. {rest}", f"Findings: No azygos lobe. {rest}")
        for rest in (f"A calcified granuloma. {REST}", REST)
    }


def test_a_model_that_learned_condensed_reports_gets_pairs_in_their_wording(command, ward, generator):
    ReportModel.objects.update(lineage={"settings": {"condensed": True}})
    generator.script = lambda image, seed: "Findings: No pleural effusion. No cardiomegaly. The bones are intact."
    command("pairs", "--dataset", "ward", "--model", "scripted", "--pairs", 4, "--subtypes", "cardiomegaly/mild")
    assert {pair.with_finding for pair in Pair.objects.all()} == {
        "Findings: There is mild cardiomegaly. No pleural effusion. The bones are intact."
    }


@pytest.mark.parametrize(
    ("report", "wordings"),
    [
        ("Atelectasis at the left base.", {"Left basilar atelectasis.", "There is left base atelectasis."}),
        ("Left upper lobe atelectasis.", {"Left upper lobe atelectasis."}),
        ("Left basal atelectasis or scar.", {"Possible left basilar atelectasis."}),
        ("Atelectasis on the left.", {"Left atelectasis."}),
    ],
)
def test_a_wording_says_no_more_than_the_report(report, wordings):
    sentences = [
        "Left basilar atelectasis.",
        "There is left base atelectasis.",
        "Left upper lobe atelectasis.",
        "Left upper lobe collapse.",
        "Left basilar atelectasis and scarring.",
        "Left basilar atelectasis since the wedge resection.",
    ]
    phrasebook, claims = (
        Phrasebook(sentences, BUILT_IN),
        claims_of(report, [Subtype("atelectasis", side="left")], False, BUILT_IN),
    )
    assert {phrasebook.wording(claims, False, Random(seed)).statement for seed in range(20)} == wordings


def test_the_leak_is_in_what_differs_and_not_in_what_the_versions_share():
    def edits(shared, denial):
        return [
            PairEdit(f"Edema. {shared * (n % 2)}", f"{denial * (n % 2)} {shared * (n % 2)}", bool(n % 2), n)
            for n in range(40)
        ]

    assert leak(edits("Cardiomegaly.", "")).value == 0.5
    assert leak(edits("", "No edema.")).value == 1
    assert leak(edits("", "")[:18]).value is None


@pytest.mark.system
def test_the_leak_on_open_i_is_at_most_three_fifths(command, shared_data):
    dataset = make_dataset()
    with (shared_data / "openi" / "indiana_reports.csv").open() as table:
        for row in csv.DictReader(table):
            make_study(dataset, row["findings"], row["impression"], key=row["uid"])
    labelled(dataset)
    result = pairs_of(command, dataset, "cardiomegaly", "pleural_effusion", "atelectasis")
    assert [each["value"] <= 0.6 for each in result["leak"].values()] == [True] * 3
