import csv
import html
import re

import pytest
from playwright.sync_api import expect

from evaluation.reports.tabs import TABS
from inference.models import ReportModel
from jobs.models import Job
from studies.models import Blinding
from tests.factories import make_study, make_user


@pytest.fixture
def url(ward, evaluate):
    return f"/evaluations/{evaluate()['evaluation']}/"


def exported(client, url, table, **choices):
    rows = csv.DictReader(client.get(url, {"csv": table, **choices}).text.splitlines())
    return {(next(iter(row.values())), row["Model"], row["Metric"]): row for row in rows}


@pytest.mark.system
def test_every_tab_names_what_it_is_judged_against_and_keeps_names_as_text(url, researcher_client):
    ReportModel.objects.filter(name="sft").update(name="=<b>$x_1")
    for tab in TABS:
        page = researcher_client.get(f"{url}{tab}/", {"reference": "reports"}).text
        assert re.search(r"<caption>(Reference: the (text of the )?reports|Labeler: rules)", page), tab
        assert "&lt;b&gt;" in page and "<b>$x" not in page
    assert ("Cardiomegaly", "'=<b>$x_1", "F1") in exported(researcher_client, url, "targets")
    assert r"=\textless{}b\textgreater{}\$x\_1" in researcher_client.get(url, {"latex": "targets"}).text


def test_the_page_says_when_the_winner_changes_with_the_reference(url, researcher_client):
    page = researcher_client.get(f"{url}references/").text
    assert "changes with the reference: pu-dpo under truth (image labels); sft under the reports." in page


def test_the_baseline_can_be_switched(url, researcher_client):
    page = researcher_client.get(url, {"baseline": ReportModel.objects.get(name="pu-dpo").pk}).text
    assert "Against truth (image labels), sft is worse than pu-dpo." in page
    assert "sft is better in specificity (Cardiomegaly), but worse in sensitivity (Cardiomegaly) and F1" in page


def test_subgroups_by_any_attribute(url, ward, researcher_client):
    ward.studies.filter(key__in=["s1", "s2"]).update(attributes={"site": "north"})
    rows = exported(researcher_client, f"{url}subgroups/", "subgroups", by="site", scope="cardiomegaly")
    assert float(rows["north", "sft", "Sensitivity"]["Value"]) == 1 / 2
    assert float(rows["unknown", "sft", "Sensitivity"]["Value"]) == 3 / 22
    assert rows["north", "sft", "Specificity"]["Undefined because"] == "no negatives"


def test_a_blinded_reader_sees_nothing_of_their_studies(url, ward, researcher, researcher_client):
    for study in ward.studies.filter(key__in=["s2", "s11", "s20"]):
        Blinding.objects.create(user=researcher, study=study, reason="reader_study:1")
    sft = ReportModel.objects.get(name="sft")
    cell = researcher_client.get(f"{url}errors/{sft.pk}/cardiomegaly/positive/denies/")
    assert [case["study"].key for case in cell.context["cases"]] == ["s29"]
    rows = exported(researcher_client, url, "targets")
    assert float(rows["Cardiomegaly", "sft", "Sensitivity"]["Value"]) == 4 / 21


def test_the_evaluation_that_the_subtypes_tab_advises_is_not_refused(url, ward, researcher_client):
    def advised():
        page = researcher_client.get(f"{url}subtypes/", {"reference": "reports"}).text
        assert "Pick the targets of the next run" in page
        return re.findall(r'href="([^"]+)">Pick them on the validation split', page)

    assert advised() == []  # There is none.
    study = make_study(ward, "Clear.", split="validation", image=False)
    for model in ReportModel.objects.all():
        model.drafts.create(study=study, findings="Clear.")
        model.fitted_patients.add(study.patient)

    address = html.unescape(*advised())
    form = researcher_client.get(address).context["form"]
    filled_in = {field.name: field.value() for field in form if field.value()}
    assert filled_in["split"] == "validation"
    assert researcher_client.post(address, filled_in).status_code == 302


def test_only_researchers_see_evaluations(url, client):
    client.force_login(make_user("reader", is_radiologist=True))
    assert {client.get(address).status_code for address in ("/evaluations/", url)} == {403}


def test_a_missing_scorer_shows_how_to_get_it_and_no_figure(url, researcher_client):
    page = researcher_client.get(f"{url}text/").text
    assert page.count("Unavailable</span> It was not run.") == 3
    assert "<th>RadCliQ" not in page


def test_the_admins_form_previews_leakage_and_launches(ward, researcher_client):
    fields = {"dataset": "ward", "baseline": "sft", "models": "pu-dpo", "split": "test", "labelers": "rules"}
    fields["findings"] = "edema"
    ReportModel.objects.get(name="sft").fitted_patients.add(ward.patients.first())
    assert "Refused" in researcher_client.post("/admin/launch/evaluate/preview/", fields).text
    assert researcher_client.post("/admin/launch/evaluate/", fields).status_code == 422
    researcher_client.post("/admin/launch/evaluate/", fields | {"allow_leakage": "on"})
    assert Job.objects.get().title == "Evaluate sft, pu-dpo"


def test_a_models_page_opens_the_form_on_that_model_against_its_parent(ward, researcher_client):
    model = ReportModel.objects.get(name="pu-dpo")
    model.parent = ReportModel.objects.get(name="sft")
    model.save()
    page = researcher_client.get(model.get_absolute_url()).text
    (link,) = re.findall(r'href="(/admin/launch/evaluate/\?[^"]+)"', page)
    form = researcher_client.get(html.unescape(link)).context["form"]
    assert (form["baseline"].value(), form["models"].value()) == ("sft", ["pu-dpo"])


@pytest.mark.system
def test_a_researcher_switches_the_reference_opens_a_cell_and_picks_targets(transactional_db, url, researcher, sign_in):
    page = sign_in(researcher)
    page.goto("/evaluations/")
    page.get_by_role("link", name="pu-dpo against sft").click()
    expect(page.get_by_text("Against truth (image labels), pu-dpo is better than sft.")).to_be_in_viewport()
    page.get_by_label("Reference", exact=True).select_option("reports")
    expect(page.get_by_text("Against the reports, pu-dpo is worse than sft.")).to_be_visible()

    page.get_by_role("link", name="Errors", exact=True).click()
    page.get_by_label("Finding", exact=True).select_option("atelectasis")
    expect(page.get_by_role("link", name="36 right")).to_have_count(2)
    page.get_by_label("Finding", exact=True).select_option("cardiomegaly")
    page.get_by_role("link", name="4 wrong values").click()
    expect(page.locator(".case")).to_have_count(4)
    expect(page.locator(".case").first).to_contain_text(
        re.compile("Mild cardiomegaly.*sft.*No cardiomegaly.*pu-dpo", re.S)
    )

    page.go_back()
    page.get_by_role("link", name="Subtypes").click()
    page.get_by_label("Mild cardiomegaly").check()
    page.get_by_role("button", name="Train PU-DPO on these").click()
    expect(page).to_have_url(re.compile(r"/train/\?dataset=ward&method=pu-dpo&subtypes=cardiomegaly%2Fmild"))
