import csv
import io
import random
import re
from collections import defaultdict
from dataclasses import astuple

import pytest

from evaluation.reports.by_study import error_counts
from evaluation.reports.errors import Claims, ErrorKind, mark, weighted_f1, words_at_fault
from evaluation.reports.models import Evaluation
from evaluation.reports.results import Results
from evaluation.reports.rewards import few_errors
from inference.models import ReportModel
from studies.findings import BUILT_IN
from studies.models import Report
from tests.evaluation.reports.conftest import outside_model
from tests.factories import make_dataset, make_study


def marked(draft, report):
    return mark(Claims.of(draft, BUILT_IN), Claims.of(report, BUILT_IN), BUILT_IN.slugs, BUILT_IN)


@pytest.mark.parametrize(
    ("draft", "report", "errors"),
    [
        ("Normal heart.", "Small left pneumothorax.", [("omitted", "pneumothorax", 4)]),
        ("No pleural effusion.", "Large left effusion.", [("denied", "pleural_effusion", 2)]),
        ("Free air under the diaphragm.", "The lungs are clear.", [("invented", "free_air", 4)]),
        ("Small right effusion.", "Small left effusion.", [("wrong_side", "pleural_effusion", 1)]),
        ("Small left effusion.", "Small bilateral effusions.", [("wrong_side", "pleural_effusion", 1)]),
        ("Severe cardiomegaly.", "Mild cardiomegaly.", [("wrong_grade", "cardiomegaly", 0.5)]),
        (
            "Large left effusion. Small right effusion.",
            "Small left effusion. Large right effusion.",
            [("wrong_grade", "pleural_effusion", 1)],
        ),
        ("Stable cardiomegaly.", "Cardiomegaly.", [("invented_comparison", "cardiomegaly", 0.5)]),
        ("Cardiomegaly. No change since yesterday.", "Cardiomegaly.", [("invented_comparison", "other", 0.5)]),
        ("", "The lungs are clear. The heart size is normal.", [("omitted", "no_finding", 1)]),
        ("Stable cardiomegaly.", "Cardiomegaly. No change since yesterday.", []),
        ("The heart is mildly enlarged.", "Mild cardiomegaly. No effusion.", []),
        ("Left basilar atelectasis.", "Left basilar opacity, likely atelectasis.", []),
        ("Pleural effusion.", "Small left effusion.", []),
    ],
)
def test_each_kind_of_error_has_its_weight(draft, report, errors):
    assert [astuple(error) for error in marked(draft, report).errors] == errors


def test_the_reward_and_the_checkpoints_f1_punish_a_wrong_side():
    report, drafts = "Small left effusion.", ["Small left effusion.", "Small right effusion.", "Pneumothorax."]
    assert few_errors(drafts, [report] * 3) == [0, -1, -5]
    assert [weighted_f1([marked(draft, report)]) for draft in drafts] == [1, 2 / 3, 0]


def test_the_words_at_fault_are_the_finding_and_its_side():
    draft = "Normal heart. There is a right effusion."
    spans = words_at_fault(draft, marked(draft, "Left effusion.").errors, BUILT_IN)
    assert {draft[start:end] for start, end in spans} == {"right", "effusion"}


def swapped(text):
    return re.sub(r"\b(left|right)\b", lambda side: "right" if side[0].lower() == "left" else "left", text, flags=re.I)


@pytest.fixture
def openi(shared_data, db):
    """300 real reports."""
    dataset = make_dataset()
    with (shared_data / "openi" / "indiana_reports.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["findings"] and row["MeSH"] != "normal"][:300]
    return {make_study(dataset, row["findings"], split="test", image=False): row["findings"] for row in rows}


@pytest.mark.system
def test_planted_errors_are_counted_and_lose_where_a_paraphrase_does_not(openi, evaluate):
    def planted(rate, report_says, draft_says):
        """In reports that do not speak of it already."""
        quiet = [study for study, text in openi.items() if not re.search("hernia|emphysema|fibro|tubercul", text, re.I)]
        for study in random.Random(report_says + draft_says).sample(quiet, round(rate * len(openi))):
            additions[study].append((report_says, draft_says))

    additions = defaultdict(list)
    planted(0.1, "Moderate hiatal hernia.", "")
    planted(0.15, "", "There is free air under the diaphragm.")
    planted(0.2, "Left upper lobe fibrosis.", "Right upper lobe fibrosis.")
    planted(0.25, "Mild emphysema.", "Severe emphysema.")
    planted(0.1, "There is tuberculosis.", "No tuberculosis.")
    reports, drafts = (
        {one: " ".join([text, *(each[side] for each in additions[one])]) for one, text in openi.items()}
        for side in (0, 1)
    )
    plain = [one for one in openi if not Claims.of(reports[one], BUILT_IN).compared]
    drafts |= {one: f"{drafts[one]} No change since the prior study." for one in plain[:60]}
    for study, text in reports.items():
        Report.objects.filter(study=study).update(text=text, findings=text)
    texts = {
        "copy": reports,
        "planted": drafts,
        "swapped": {one: swapped(text) for one, text in reports.items()},
        "silent": dict(list(reports.items())[:40]),
        "reworded": {
            one: " ".join(reversed(re.split(r"(?<=\.) ", text.replace("ardiomegaly", "ardiac enlargement"))))
            for one, text in reports.items()
        },
    }
    for name, written in texts.items():
        outside_model(name, written)

    result = evaluate(models=list(texts))

    counts = dict(error_counts(Results.as_launched(Evaluation.objects.get()).evidence)[1][1])
    assert counts == pytest.approx(dict(zip(ErrorKind, (30, 30, 45, 60, 75, 60), strict=True)), rel=0.1)
    assert result["figures"]["planted"]["report"]["invented"]["value"] == pytest.approx(0.15, rel=0.1)
    assert result["figures"]["swapped"]["micro_3"]["f1"]["value"] == 1
    assert result["figures"]["silent"]["micro_3"]["sensitivity"]["value"] < 0.3
    outcomes = {"planted": "worse", "swapped": "worse", "silent": "worse", "reworded": "unsettled"}
    assert result["verdict"] == {"better": None, "against_baseline": outcomes}


@pytest.fixture
def sides(db):
    dataset = make_dataset()
    studies = [make_study(dataset, "Small left effusion.", split="test", image=False) for _ in range(8)]
    for name, text in {"mirror": "Small right effusion.", "true": "Small left effusion.", "mute": ""}.items():
        outside_model(name, dict.fromkeys(studies, text))


def test_a_rate_of_0_or_1_has_wilsons_interval_and_the_winner_is_named(sides, evaluate):
    result = evaluate(models=["mirror", "true", "mute"])

    assert result["verdict"]["better"] == "true"
    assert result["figures"]["mirror"]["report"]["wrong_side"] == pytest.approx(
        {"value": 1, "low": 0.6756, "high": 1}, abs=1e-4
    )
    assert result["figures"]["mute"]["pleural_effusion"]["sensitivity"]["high"] == pytest.approx(0.3244, abs=1e-4)
    assert result["differences"]["mute"]["micro_3"]["f1"]["high"] == pytest.approx(-1 + 0.3244 * 2**0.5, abs=1e-3)
    assert result["figures"]["mute"]["text"]["rougeL"]["value"] == 0


def test_a_count_opens_its_studies_and_the_scores_export(sides, evaluate, researcher_client):
    address = f"/evaluations/{evaluate(models=['true', 'mirror'])['evaluation']}"
    link = f"{address}/errors/{ReportModel.objects.get(name='mirror').pk}/wrong_side/"
    assert f'href="{link}">8<' in researcher_client.get(f"{address}/errors/").text.replace('?">', '">')

    assert re.findall('"fault">(.*?)<', researcher_client.get(link).text)[:6] == [
        "Small",
        "left",
        "effusion",
        "Small",
        "right",
        "effusion",
    ]
    rows = list(csv.DictReader(io.StringIO(researcher_client.get(f"{address}/scores.csv").text)))
    assert [(row["model"], row["errors"], float(row["rouge1"])) for row in rows[7:9]] == [
        ("true", "", 1),
        ("mirror", "wrong_side pleural_effusion", pytest.approx(2 / 3)),
    ]


def test_gains_are_relative_to_the_baseline(ward, evaluate):
    gains = evaluate()["relative_gains"]["pu-dpo"]["micro_3"]
    assert gains["sensitivity"]["value"] == pytest.approx((5 / 6 - 1 / 6) / (1 / 6))
    assert gains["omission_recovery"]["reason"] == "the baseline's figure is 0"
