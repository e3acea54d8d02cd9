import pytest

from studies.models import Blinding
from tests.factories import make_dataset, make_label_set, make_study, make_user


@pytest.fixture
def studies(db):
    dataset = make_dataset()
    large = make_study(dataset, "The heart is <b>large</b>.", age=64, sex="female", patient="one")
    normal = make_study(dataset, "Normal heart.", age=70, sex="female", patient="one", split="test")
    silent = make_study(dataset, "Clear lungs.", age=5)
    make_study(dataset, image=False)
    labels = {large: {"cardiomegaly": "present"}, normal: {"cardiomegaly": "absent"}, silent: {}}
    make_label_set(dataset, "rules", "report", labels)
    return dataset, large


@pytest.fixture
def search(studies, researcher_client):
    return lambda **query: researcher_client.get(f"/datasets/{studies[0].pk}/studies/", query)


def keys(response):
    return [row["study"].key for row in response.context["rows"]]


def cardiomegaly(overview):
    ((counted, count),) = dict(overview.context["prevalence"])["cardiomegaly"]
    return count.present, counted.studies


def test_the_overview_counts_studies_demographics_and_prevalence(studies, researcher_client):
    overview = researcher_client.get(studies[0].get_absolute_url())
    assert overview.context["totals"] == {"studies": 4, "patients": 3, "images": 3, "frontal": 3, "reports": 3}
    assert {one.name: one.groups for one in overview.context["breakdowns"]} == {
        "Split": [("train", 3), ("validation", 0), ("test", 1)],
        "Age": [("0–19", 1), ("60–79", 2), ("unknown", 1)],
        "Sex": [("female", 2), ("unknown", 2)],
    }
    assert cardiomegaly(overview) == (1, 3)
    assert researcher_client.get("/datasets/").context["rows"][0][1]["reports"] == 3


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "HEART"}, ["s1", "s2"]),
        ({"q": "s3"}, ["s3"]),
        ({"q": "%"}, []),
        ({"q": "\0"}, []),
        ({"q": "heart", "split": "test"}, ["s2"]),
        ({"finding": "cardiomegaly"}, ["s1"]),
        ({"finding": "cardiomegaly", "label": "absent"}, ["s2"]),
        ({"finding": "cardiomegaly", "label": "unmentioned"}, ["s3"]),
        ({"finding": "cardiomegaly", "label_set": "x"}, []),
        ({"lacks": "frontal"}, ["s4"]),
    ],
)
def test_studies_are_searched_by_text_finding_and_split(search, query, found):
    assert keys(search(**query)) == found


def test_a_match_is_marked_and_a_report_stays_text(search):
    assert "The <mark>heart</mark> is &lt;b&gt;large" in search(q="Heart").text


def test_nothing_of_a_study_shows_to_someone_blinded_to_it(studies, search, researcher, researcher_client):
    dataset, large = studies
    Blinding.objects.create(user=researcher, study=large, reason="reader_study:1")
    assert "The heart is" not in search().text
    assert keys(search(q="large")) == keys(search(finding="cardiomegaly")) == []
    assert cardiomegaly(researcher_client.get(dataset.get_absolute_url())) == (0, 2)


def test_more_studies_take_no_more_queries(studies, search, django_assert_num_queries, django_assert_max_num_queries):
    search()  # The first view of a page is also written to the access log.
    with django_assert_max_num_queries(20) as few:
        search()
    count = len(few)
    for _ in range(10):
        make_study(studies[0], "Clear.")
    search()  # The first view after a change counts the studies.
    with django_assert_num_queries(count):
        search()


def test_clinicians_see_datasets_without_the_admins_links_and_radiologists_do_not(studies, client):
    addresses = ["/datasets/", studies[0].get_absolute_url(), f"/datasets/{studies[0].pk}/studies/"]
    client.force_login(make_user("clinician", is_clinician=True))
    assert [(page.status_code, "/admin/" in page.text) for page in map(client.get, addresses)] == [(200, False)] * 3
    client.force_login(make_user("radiologist", is_radiologist=True))
    assert [client.get(address).status_code for address in addresses] == [403] * 3
