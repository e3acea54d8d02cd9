import io
import json
import zipfile

import pytest
from django.core.management import CommandError
from PIL import Image
from trl.data_utils import is_conversational

from jobs.models import Job
from studies.models import Blinding
from tests.factories import make_user
from tests.training.wards import NORMAL, REST, add_studies
from training.models import PairSet
from training.pairs.prompts import CONTRAST, CORRECTION


@pytest.fixture
def pair_set(command, ward, generator):
    """One image's first sample is cut off."""
    first = ward.studies.order_by("pk").first().pk
    generator.script = lambda image, seed: NORMAL[:-9] if (image.study_id, seed) == (first, 0) else NORMAL
    command("pairs", "--dataset", "ward", "--model", "scripted", "--pairs", 8, "--subtypes", "cardiomegaly/mild")
    return PairSet.objects.get()


def exported(client, pair_set, **query):
    response = client.get(f"/pairs/{pair_set.pk}/export/", query)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content)))
    lines = [json.loads(line) for line in archive.read("pairs.jsonl").splitlines()]
    assert all(Image.open(archive.open(line["images"][0])).size == (64, 64) for line in lines)
    return lines


def test_the_browser_marks_changed_words_and_filters_by_stratum(researcher_client, pair_set):
    assert pair_set.get_absolute_url() in researcher_client.get(f"/datasets/{pair_set.dataset_id}/pairs/").text
    response = researcher_client.get(pair_set.get_absolute_url(), {"stratum": "labeled_tp"})
    assert [pair.stratum for pair in response.context["page"]] == ["labeled_tp"] * 4
    assert "<ins>Mild cardiomegaly.</ins>" in response.text


def test_a_set_from_before_the_leak_was_measured_shows_it_with_a_warning(researcher_client, ward):
    pair_set = PairSet.objects.create(dataset=ward, label_set=ward.label_sets.get(), subtypes=["edema"], complete=True)
    for index, study in enumerate(add_studies(ward, ["Edema."] * 24, image=False)):
        stratum, denial = ("labeled_tp", "") if index % 2 else ("tn", "No edema.")
        texts = {"with_finding": f"Edema. {REST}", "without_finding": f"{denial} {REST}"}
        pair_set.pairs.create(study=study, subtype="edema", stratum=stratum, **texts)

    response = researcher_client.get(pair_set.get_absolute_url())
    assert response.context["leaks"]["edema"].value == 1
    assert "The wording hints at the label for edema." in response.text


def test_drops_are_counted_by_cause_and_stratum_and_can_be_read(researcher_client, pair_set):
    response = researcher_client.get(pair_set.get_absolute_url(), {"cause": "cut_off"})
    assert [(cause, counts) for cause, _, counts in response.context["dropped"]] == [
        ("cut_off", {"labeled_tp": 1, "tn": 0, "unlabeled": 0})
    ]
    assert [drop.base for drop in response.context["page"]] == [NORMAL[:-9]]


def test_an_unknown_filter_matches_nothing(researcher_client, pair_set):
    assert "Nothing matches" in researcher_client.get(pair_set.get_absolute_url(), {"subtype": "x\0"}).text


def test_the_export_chooses_by_the_report_and_leaves_out_unusable_pairs(researcher_client, pair_set):
    pair_set.pairs.filter(pk=pair_set.pairs.filter(stratum="labeled_tp").first().pk).update(usable=False)
    lines = exported(researcher_client, pair_set)
    assert all(map(is_conversational, lines))
    stating = [("cardiomegaly" in str(line["chosen"]), "cardiomegaly" in str(line["rejected"])) for line in lines]
    assert stating == [(line["labeled"], not line["labeled"]) for line in lines]
    assert (len(lines), len(exported(researcher_client, pair_set, stratum="labeled_tp"))) == (7, 3)


def test_a_blinded_researcher_sees_no_pair_of_their_cases(researcher_client, researcher, pair_set):
    Blinding.objects.bulk_create(Blinding(user=researcher, study=pair.study) for pair in pair_set.pairs.all())
    for query in ({}, {"cause": "cut_off"}):
        assert "normal in size" not in researcher_client.get(pair_set.get_absolute_url(), query).text
    assert exported(researcher_client, pair_set) == []


def test_pairs_are_for_researchers(client, pair_set):
    client.force_login(make_user("reader", is_radiologist=True))
    for path in (f"/datasets/{pair_set.dataset_id}/pairs/", f"/pairs/{pair_set.pk}/", f"/pairs/{pair_set.pk}/export/"):
        assert client.get(path).status_code == 403


def test_the_command_exports_with_images_that_trl_can_open(command, pair_set, tmp_path):
    assert command("export_pairs", pair_set.pk, tmp_path / "pairs.jsonl", "--images", tmp_path / "png")["pairs"] == 8
    lines = [json.loads(line) for line in (tmp_path / "pairs.jsonl").read_text().splitlines()]
    assert {Image.open(line["images"][0]).size for line in lines} == {(64, 64)}
    assert len(list((tmp_path / "png").iterdir())) == 8
    with pytest.raises(CommandError, match="is a folder"):
        command("export_pairs", pair_set.pk, tmp_path)


def test_the_admin_previews_and_launches_with_an_edited_prompt(researcher_client, ward, generator, settings):
    settings.LLM_URL = "http://127.0.0.1/v1"  # Never asked: the job is only queued.
    settings.BACKBONE = "scripted"
    form = {"dataset": "ward", "model": "scripted", "pairs_per_subtype": 8, "validation_pairs_per_subtype": 0}
    form |= {"seed": 0, "editor": "llm", "correction_prompt": f"Be brief.\r\n{CORRECTION}", "contrast_prompt": CONTRAST}
    assert "Cardiomegaly of any kind (4" in researcher_client.post("/admin/launch/pairs/preview/", form).text
    assert researcher_client.post("/admin/launch/pairs/", form).status_code == 302
    assert Job.objects.get().arguments["correction_prompt"].startswith("Be brief.\nA model")
