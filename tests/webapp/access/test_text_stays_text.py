"""What people, files and models write is never taken for markup, a formula, a header or a command."""

import csv
import io
import re

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db.models import F, TextField, Value
from django.db.models.functions import Concat

from accounts.log import Action, record
from accounts.models import Entry
from studies.models import Dataset
from studies.tables.writing import csv_text, download
from tests.annotation.blinding.crawling import content_of, launch_pages
from tests.routes import ROUTES, address_of
from tests.studies.importing.files import picture, text
from tests.world import make_world, parameters, signed_in

MARKUP = r"""=<x-ray a='"'>\input{x}"""
FREE_TEXT = {
    "accounts.User": ("username", "first_name", "last_name"),
    "studies.Dataset": ("name", "description"),
    "studies.Study": ("key", "clinical_notes", "race"),
    "studies.Patient": ("key",),
    "studies.Report": ("text", "findings", "impression"),
    "studies.LabelSet": ("name",),
    "studies.Import": ("source",),
    "studies.SourceFile": ("reason",),
    "jobs.Job": ("title", "error", "activity", "dataset_name"),
    "jobs.LogLine": ("text",),
    "inference.ReportModel": ("name",),
    "inference.Draft": ("findings", "impression", "trace"),
    "evaluation.Method": ("name",),
    "training.Pair": ("base", "with_finding", "without_finding"),
    "annotation.Campaign": ("name", "instructions"),
    "reporting.Review": ("findings", "impression", "detail"),
}


@pytest.mark.usefixtures("charts_as_numbers")
@pytest.mark.system
def test_markup_in_every_name_and_text_is_shown_as_it_is_on_every_route(command):
    world = make_world(command)
    values, clients = parameters(world), {name: signed_in(user) for name, user in world.people.items()}
    for model, names in FREE_TEXT.items():
        marked = {name: Concat(Value(MARKUP), F(name), output_field=TextField()) for name in names}
        apps.get_model(model).objects.update(**marked)
    values["model_name"] = MARKUP + values["model_name"]
    researcher, evaluation = clients["researcher"], f"/evaluations/{values['evaluation_id']}"

    responses = {
        name: clients[max(route.who - {"stranger"})].get(address_of(name, values))
        for name, route in ROUTES.items()
        if route.kind != "button" and not route.status
    }

    def of_type(kind):
        return {name: content_of(got).decode() for name, got in responses.items() if kind in got["Content-Type"]}

    pages = of_type("html") | {
        name: got[1].decode() for name, got in launch_pages(researcher, Dataset.objects.get()).items()
    }
    assert [name for name, got in responses.items() if got.status_code >= 400] == []
    assert [name for name, page in pages.items() if "<x-ray" in page] == []
    cells = [cell for table in of_type("csv").values() for row in csv.reader(io.StringIO(table)) for cell in row]
    assert [cell for cell in cells if cell.startswith("=")] == []
    slug = re.search(r"latex=([\w-]+)", pages["evaluations:tab"])[1]
    latex = researcher.get(f"{evaluation}/findings/", {"latex": slug}).text
    assert r"\input" not in latex and r"\textbackslash{}input\{x\}" in latex
    # The test has teeth: the text did reach them.
    assert sum("&lt;x-ray" in page for page in pages.values()) > 50 and any(c.startswith("'=<") for c in cells)


def test_no_cell_starts_a_formula_whatever_it_is_made_from_and_numbers_stay_numbers():
    cells = ["=1", "+1", "-1", "@A1", "\t=1", " =1", "\n=1", Dataset(name="=1")]
    header, row = csv.reader(io.StringIO(csv_text(cells, [[-1, -0.5, None, "a=1"]])))
    assert (header, row) == ([f"'{cell}" for cell in cells], ["-1", "-0.5", "", "a=1"])


def test_a_files_name_cannot_end_its_header():
    response = download("", 'a"\r\nSet-Cookie: b.csv', "text/csv")
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''a%22%0D%0ASet-Cookie%3A%20b.csv"


def test_a_name_cannot_forge_a_line_of_the_access_log(db):
    record(None, Action.VIEWED, "one\ntwo\0\x1b[2J", dataset="ward\u202e")
    assert Entry.objects.values_list("what", "dataset").get() == ("one two  [2J", "ward ")


def test_a_files_name_cannot_steer_the_terminal(db, tmp_path):
    picture(tmp_path / "a.png")
    text(tmp_path / "clear\x1b[2J.dcm", "No image.")
    call_command("import_studies", str(tmp_path), "--dataset", "ward", stdout=(output := io.StringIO()))
    assert "clear\N{REPLACEMENT CHARACTER}[2J.dcm" in output.getvalue()


def test_pages_allow_no_inline_or_foreign_code_and_are_not_kept(client, db):
    for address in ("/accounts/sign-in/", "/nowhere/"):
        response = client.get(address)
        policy = dict(rule.split(" ", 1) for rule in response["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == "'self'" and not policy.keys() & {"script-src", "style-src"}
        assert "no-store" in response["Cache-Control"]
