"""The commands that docs/results.md gives for the paper's figures, on a tiny model and a generated CheXpert Plus."""

import re
import shlex
from string import Template

import pytest

from inference.backbones.medgemma import MedGemma
from tests.conftest import ROOT
from tests.studies.importing.files import picture, table

SMALLER = {
    "experiment": "--steps 1 --batch 2 --studies 20 --test-studies 4",
    "train": "--steps 1 --batch 2 --studies 16 --validations 1 --validation-batches 1 --choice-studies 2",
    "evaluate": "--no-learned-scorers",
}
SENTENCES = {
    "Cardiomegaly": ("The heart size is normal.", "Mild cardiomegaly."),
    "Pleural Effusion": ("No pleural effusion.", "Small left pleural effusion."),
    "Atelectasis": ("No atelectasis.", "Mild bibasilar atelectasis."),
}
REST = "There is no pneumothorax. The mediastinal contours are normal. The bones are intact."


def findings_of(patient):
    return [patient >> bit & 1 for bit in range(3)]


def write_chexpert(folder):
    rows = []
    for patient in range(120):
        path = f"train/patient{patient:05}/study1/view1_frontal"
        picture(folder / "plus" / "PNG" / f"{path}.png")
        said = " ".join(pair[there] for pair, there in zip(SENTENCES.values(), findings_of(patient), strict=True))
        rows.append((f"{path}.jpg", "Frontal", f"patient{patient:05}", f"FINDINGS: {said} {REST}", "train"))
    header = ("path_to_image", "frontal_lateral", "deid_patient_id", "report", "split")
    table(folder / "plus" / "df_chexpert_plus_240401.csv", header, *rows)

    truth, said = [], []
    for patient in range(64744, 64776):
        picture(folder / "test" / "test" / f"patient{patient}" / "study1" / "view1_frontal.jpg")
        study = f"CheXpert-v1.0/test/patient{patient}/study1"
        truth.append((study, *findings_of(patient)))
        said.append((study, *(there if patient & 8 else "" for there in findings_of(patient))))
    table(folder / "labels" / "groundtruth.csv", ("Study", *SENTENCES), *truth)
    table(folder / "labels" / "chexbert_labels.csv", ("Study", *SENTENCES), *said)


@pytest.mark.system
def test_the_documented_commands_give_every_table(command, tiny_backbone_of, tmp_path, monkeypatch):
    monkeypatch.setattr(MedGemma, "max_response_tokens", 64)
    monkeypatch.chdir(tmp_path)
    write_chexpert(tmp_path)
    places = {"DATA": "plus", "TEST": "test", "LABELS": "labels", "BACKBONE": tiny_backbone_of("medgemma")}
    places["RATES"] = "cardiomegaly/mild=0.2 atelectasis/mild/bilateral=0.1"
    section = (ROOT / "docs" / "results.md").read_text().partition("## Reproducing the paper")[2]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).replace("\\\n", " ")

    results = {}
    for line in re.findall(r"^overread (.*)", script, re.MULTILINE):
        name, *flags = shlex.split(Template(line).substitute(places), comments=True)
        results.setdefault(name, []).append(command(name, *flags, *SMALLER.get(name, "").split()))

    effusion, cardiomegaly = results["experiment"]
    assert {(row["method"], row["rate"]) for row in cardiomegaly} == {
        (method, rate) for method in ("dpo", "dr-dpo", "pu-dpo") for rate in (0, 0.1, 0.2, 0.3)
    }
    assert {row["prior"] for row in effusion if row["rate"] == 0.2} == {None, 0.4, 0.6}
    assert all(row["brier"]["value"] for row in effusion if row["method"] == "pu-sft")
    assert [result["model"] for result in results["train"]][1:] == ["grpo", "dpo", "pu-dpo", "pu-dpo-adjudicated"]
    assert [results["omissions"][0]["cardiomegaly"][count] for count in ("positive", "omitted")] == [16, 8]
    assert all(0 < check["p_value"] <= 1 for check in results["scar_check"][0]["checks"].values())
    for figure in ("figure-3", "figure-4"):
        assert any("pu-dpo" in path.read_text() for path in (tmp_path / figure).glob("*.tex"))
