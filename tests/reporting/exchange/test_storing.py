import pytest
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from accounts.models import Entry
from reporting.exchange.models import Delivery
from reporting.review.enlisting import enlist
from reporting.review.signing import add_addendum
from studies.models import Conflict, Report
from tests.factories import make_dataset, make_study
from tests.hospital import SINCE, run_jobs, signed, study_numbered
from webapp.routines import send_due_reports


def reports_in(pacs):
    return [(one.AccessionNumber, one.InstanceNumber) for one in pacs.objects if one.Modality == "SR"]


def scheduler_turn():
    send_due_reports()
    return run_jobs()


def test_a_report_is_stored_once_its_addendum_follows_and_neither_is_pulled_back(
    command, clinic, clinician, pacs, client
):
    report = signed(study_numbered(1), clinician)
    assert not scheduler_turn()
    client.force_login(clinician)
    for _ in range(2):
        client.post(reverse("exchange:send", args=[report.study_id]))
        scheduler_turn()
    add_addendum(report, clinician, "Right, not left.")
    scheduler_turn()
    assert command("send_reports", "--dataset", "clinic")["stored"] == 0
    assert reports_in(pacs) == [("ACC0001", 1), ("ACC0001", 2)]
    assert "In the PACS" in client.get(report.study.review.get_absolute_url()).text
    assert Entry.objects.filter(action="exported", username="jnunez", what__contains="in the PACS").count() == 2

    assert command("pull_studies", "--dataset", "clinic", *SINCE)["pulled"] == 0
    assert not Report.objects.exists()


def test_a_lost_answer_doubles_nothing_and_an_outage_loses_nothing(command, clinic, clinician, pacs):
    command("send_reports", "--dataset", "clinic", "--on-signing", "on")
    for number in (1, 2):
        signed(study_numbered(number), clinician)
    signed(study_numbered(3), clinician, simulated=True)
    pacs.loses_answers = True
    assert "broke off" in scheduler_turn()[0].error
    assert reports_in(pacs) == [("ACC0001", 1)]
    assert not scheduler_turn()

    pacs.loses_answers = False
    Delivery.objects.update(next_try=timezone.now())
    assert scheduler_turn()[0].result["unsent"] == 0
    assert reports_in(pacs) == [("ACC0001", 1), ("ACC0002", 1)]


def test_a_report_goes_nowhere_but_under_its_own_study_and_patient(command, clinic, clinician, pacs, client):
    reports = [signed(study_numbered(number), clinician) for number in (1, 2, 3)]
    del pacs.objects[:2]
    pacs.objects[0].PatientID = "MERGED"
    result = command("send_reports", "--dataset", "clinic")
    assert (result["stored"], result["unsent"], reports_in(pacs)) == (1, 2, [("ACC0003", 1)])
    client.force_login(clinician)
    page = client.get(reverse("exchange:list", args=[reports[0].study.dataset_id]), {"failed": ""}).text
    assert "no study with this UID" in page
    assert "another patient id" in page
    assert reports[2].study.key not in page


def test_a_report_waits_for_a_correction_of_its_patient_but_not_for_a_stray_row(
    command, clinic, clinician, pacs, client
):
    study = signed(study_numbered(1), clinician).study
    conflict = Conflict.objects.create(dataset=study.dataset, study=study, kind="correction", differences=["name"])
    Conflict.objects.create(dataset=study.dataset, study=study, kind="record", differences=["day"], digest="row")
    client.force_login(clinician)
    assert (
        "cannot go to the PACS. Its study has arrived again"
        in client.get(reverse("exchange:exits", args=[study.pk])).text
    )
    assert (command("send_reports", "--dataset", "clinic")["unsent"], reports_in(pacs)) == (1, [])
    command("conflicts", "--dataset", "clinic", "--dismiss", conflict.pk)
    assert (command("send_reports", "--dataset", "clinic")["unsent"], reports_in(pacs)) == (0, [("ACC0001", 1)])


def test_the_page_says_before_signing_whether_the_report_can_go_back(command, clinic, clinician, client):
    client.force_login(clinician)
    research, clinical = enlist(make_study(make_dataset())), enlist(study_numbered(1))
    assert "not imported for clinical use" in client.get(research.get_absolute_url()).text
    assert "you can send this report" in client.get(clinical.get_absolute_url()).text
    client.post(reverse("exchange:on_signing", args=[clinical.dataset_id]), {"send": "on"})
    assert "Signing stores this report in the PACS" in client.get(clinical.get_absolute_url()).text
    with pytest.raises(CommandError, match="not imported for clinical use"):
        command("send_reports", "--dataset", "ward")
