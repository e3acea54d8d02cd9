import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from inference.models import Draft, ReportModel
from studies.models import Patient


@pytest.fixture
def import_file(ward, command, tmp_path):
    def run(content, *arguments, name="outside.csv", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding=encoding, newline="")
        return command("import_drafts", tmp_path / name, "--dataset", "ward", *arguments)

    return run


def stored(model="outside"):
    return list(Draft.objects.filter(model__name=model).values_list("study__key", "findings", "impression"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('study,draft\ns1,"FINDINGS: Big, round heart.\r\nIMPRESSION: Cardiomegaly."\n', {}),
        ("Run 3\n\nStudy ID;Findings;Impression\r\ns1;Big, round heart.;Cardiomegaly.\r\n", {"encoding": "utf-16"}),
        ('id,report,prediction\ns1,The reference.,"Big, round heart. Impression: Cardiomegaly."\n', {}),
        (
            '\n{"study": "s1", "findings": "Big, round heart.", "impression": "Cardiomegaly."}\n',
            {"name": "outside.jsonl"},
        ),
        (
            '{"id": "s1", "text": "<think>Hm.</think>Big, round heart. Impression: Cardiomegaly."}',
            {"encoding": "utf-8-sig"},
        ),
        (
            '```json\n[\n{"id": "s1",\n"draft": "**Findings:** Big,\xa0round heart.\\nImpression: Cardiomegaly."}]',
            {},
        ),
    ],
)
def test_tables_and_json_lines_give_the_same_draft(import_file, content, options):
    import_file(content, **options)
    assert stored() == [("s1", "Big, round heart.", "Cardiomegaly.")]


@pytest.mark.parametrize(
    "content",
    [
        "image,report,model_prediction\ns1,Small left effusion.,The lungs are clear.",
        "study,findings,impression,predicted_findings\ns1,Small left effusion.,Effusion.,The lungs are clear.",
        "study,reference,indication,report\ns1,Small left effusion.,Cough.,The lungs are clear.",
        '{"image": "s1", "report": "Small left effusion.", "model_prediction": "The lungs are clear."}',
        '{"s1": {"report": "Small left effusion.", "model_prediction": "The lungs are clear."}}',
        """{
            "another name": {
                "image_path": ["s1"], "context": "Cough.", "report": "Findings: Small left effusion.",
                "section_findings": "Small left effusion.", "section_impression": NaN,
                "model_prediction": "The lungs are clear."
            }
        }""",
    ],
)
def test_the_reference_report_is_not_taken_for_the_draft(import_file, content):
    import_file(content)
    assert stored() == [("s1", "The lungs are clear.", "")]


def test_a_draft_for_another_patient_is_skipped(import_file, ward):
    for key in ("s1", "s2"):
        Patient.objects.filter(studies__key=key).update(key=f"of-{key}")
    result = import_file("study,patient id,draft\ns1,of-s2,Edema.\ns2,of-s2,Clear.\n")
    assert result["skipped"] == [{"place": "row 2", "reason": "its study has another patient id"}]
    assert stored() == [("s2", "Clear.", "")]


def test_unknown_studies_are_skipped_and_empty_drafts_are_counted(import_file):
    result = import_file("study,model,draft\ns1,a,Clear.\ns1,b,\ns99,a,Clear.\n")
    assert (result["models"], result["drafts"], result["empty"]) == (["a", "b"], 2, 1)
    assert result["skipped"] == [{"place": "row 4", "reason": "'s99' names no study of ward"}]


def test_drafts_are_replaced_only_on_request_and_their_old_scores_go(import_file, evaluate, researcher_client):
    import_file("study,draft\ns1,Cardiomegaly.\n")
    url = evaluate(models=["outside"])["url"]
    assert import_file("study,draft\ns1,Cardiomegaly.\n")["changed"] == 0
    with pytest.raises(CommandError, match="ask to replace them"):
        import_file("study,draft\ns2,New.\ns1,Clear.\n")
    assert stored() == [("s1", "Cardiomegaly.", "")]
    import_file("study,draft\ns1,Clear.\n", "--replace")
    assert stored() == [("s1", "Clear.", "")]
    assert "unlabelled draft for 1 of 36" in researcher_client.get(url).text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("study,draft\n", "holds no draft"),
        ("study,answer\ns1,Clear.\n", "no column 'draft', only study, answer.*the text column"),
        ("study,report,llava\ns1,Edema.,Clear.\n", "is 'report' the draft, or 'llava'.*the text column"),
        ("study,draft\n1.23E+11,Clear.\n", "row 2: in 'study', a spreadsheet has rounded"),
        ("study,image,draft\ns1,s2,Clear.\n", "'study' names one study, and 'image' another"),
        ('{\n"s1": {"model_prediction": "Cle', "not valid JSON"),
        ("study,draft\nx1,Clear.\n", "it has 'x1', and the dataset 's1'"),
        ("study,draft\ns1,Clear.\ns1,Edema.\n", "row 2 and row 3 give two drafts"),
        ("study,draft\ns1,Clear.\nNo effusion.\n", "row 3.*ends early"),
        ('{"study": "s1", "draft": "Clear."}\n{"study": "s2", "dra', "line 2 is not a JSON object"),
        ('{"study": "s1", "draft": ["Clear."]}', "line 1: 'draft' holds .* not text"),
        pytest.param(f"study,draft\ns1,{'x' * 100_001}\n", "row 2: .* the limit is 100,000", id="too long"),
    ],
)
def test_a_bad_file_is_explained_and_leaves_nothing(import_file, content, message):
    with pytest.raises(CommandError, match=message):
        import_file(content)
    assert not ReportModel.objects.filter(name="outside").exists()


def test_a_trained_models_drafts_cannot_be_forged(import_file):
    ReportModel.objects.create(name="outside", backbone="some/backbone")
    with pytest.raises(CommandError, match="writes its own drafts"):
        import_file("study,draft\ns1,Clear.\n")


def test_an_upload_leads_to_its_evaluation(ward, researcher_client):
    upload = SimpleUploadedFile("outside.csv", b"study,draft\ns1,Clear.\ns99,Clear.\n")
    page = researcher_client.post("/admin/launch/import-drafts/", {"dataset": "ward", "file": upload}, follow=True).text
    assert "1 skipped" in page and '<option value="outside" selected>' in page
