import pytest
from django.core.management import CommandError

from accounts.models import Entry
from annotation.campaigns.answering import open_cases
from annotation.campaigns.models import Campaign, Reader
from jobs.models import Job
from reporting.models import Review, SignedReport
from studies.models import Grant, LabelSet


@pytest.mark.system
def test_people_fill_every_page_with_answers_that_are_marked_as_simulated(command, client, settings):
    settings.PSEUDONYM_KEY = "key3" * 10  # It orders the cases. The first four disputes are blinded ones.
    first = command("demo", "--studies", 80, "--people")["people"]
    people = {person.pop("role"): person for person in command("demo", "--studies", 80, "--people")["people"]}

    assert Campaign.objects.filter(parent=None).count() == 5
    assert not any(person["password"] in str(list(Job.objects.values())) for person in (*first, *people.values()))
    given = Grant.objects.filter(user__is_active=True).values_list("user__username", "whole")
    assert dict(given) == {"demo-researcher": True, "demo-clinician": True, "demo-radiologist": False}
    assert Entry.objects.filter(what__contains="the account demo-clinician, is_clinician=True").count() == 1
    from_readers = LabelSet.objects.filter(name__startswith="demo-readers/")
    assert [label_set.simulated for label_set in from_readers] == [True] * 5

    assert set(SignedReport.objects.values_list("simulated", flat=True)) == {True}
    assert Review.objects.filter(study__split="train").count() == 36 > SignedReport.objects.count()
    assert client.post("/accounts/sign-in/", people["clinician"]).status_code == 302
    assert len(client.get("/", follow=True).context["rows"]) == Review.objects.filter(signed=None).count()
    review = client.get("/worklist/next/", follow=True).text
    assert "Draft written by the model <b>demo-simulated</b>" in review and "An outside report" not in review
    assert "Simulated: no person signed" in client.get(f"/reviews/{Review.objects.earliest('pk').pk}/print/").text
    assert client.post("/accounts/sign-in/", people["radiologist"]).status_code == 302
    assert client.get("/reading/").text.count("Next case") == 5
    assert open_cases(Reader.objects.get(user__username="demo-radiologist", campaign__kind="adjudication")).count() == 4
    assert client.post("/accounts/sign-in/", people["researcher"]).status_code == 302
    study, audit = (Campaign.objects.get(name=name) for name in ("demo-readers", "demo-audit"))
    results = client.get(f"/reader-studies/{study.pk}/results/").text
    assert all(part in results for part in ("Simulated", "Use these hidden rates", "Fleiss", "Dawid-Skene"))
    verdicts = client.get(f"/pair-audits/{audit.pk}/results/").text
    assert all(part in verdicts for part in ("Simulated", "All pairs", "Stratum labeled_tp"))
    for name, figure in {"demo-rating": "Significant errors", "demo-crossed": "Obuchowski"}.items():
        campaign = Campaign.objects.get(name=name)
        page = client.get(client.get(campaign.get_absolute_url()).context["results_url"]).text
        assert "Simulated" in page and figure in page


def test_passwords_cannot_come_from_a_queued_job(command):
    with pytest.raises(CommandError, match="Leave out --queue"):
        command("demo", "--people", "--queue")
