import re

from tests.factories import make_dataset, make_label_set, make_study


def test_the_page_tells_the_reports_labels_from_the_images(researcher_client):
    study = make_study(make_dataset(), "Clear.", image=False)
    make_label_set(study.dataset, "rules", "report", {study: {"edema": "uncertain"}})
    make_label_set(study.dataset, "truth", "image", {study: {"cardiomegaly": "present"}})
    make_label_set(study.dataset, "scores", "model", {study: {}})

    page = researcher_client.get(study.get_absolute_url()).text

    assert re.findall(r'<h2>([\w ]+)</h2>\s*<dl class="facts"><dt>(\w+)\s*</dt><dd>([^<]+)</dd></dl>', page) == [
        ("Stated in the report", "rules", "Edema (uncertain)"),
        ("On the image", "truth", "Cardiomegaly"),
    ]
