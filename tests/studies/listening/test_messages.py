"""Orders, reports and merges, from the inbox into the dataset."""

from itertools import permutations

import pytest

from errors import UserError
from jobs.inline import run_inline
from studies.importing.settling import settle
from studies.listening import messages
from studies.listening.inbox import Inbox
from studies.listening.job_kinds import receive
from studies.listening.senders import Senders
from studies.models import Conflict, Patient, Study
from tests.factories import make_dataset
from tests.hospital import study_numbered, xray
from tests.studies.listening.wires import message, order, request, result


def arrive(dataset, *things):
    """Each by itself."""
    inbox = Inbox(dataset.pk)
    inbox.arriving.mkdir(parents=True, exist_ok=True)
    for thing in things:
        if isinstance(thing, str):
            inbox.keep_message(thing)
        else:
            thing.save_as(inbox.arriving / "object", enforce_file_format=True)
            inbox.keep_object(thing.StudyInstanceUID, inbox.arriving / "object")
        run_inline(receive.plan("Receive", dataset_id=dataset.pk, quiet_seconds=0), dataset_name=dataset.name)
    assert not inbox.ready(0)


@pytest.fixture
def clinic(db):
    return make_dataset(clinical=True)


def test_any_order_of_arrival_and_any_repeat_give_the_same_study(db):
    things = [
        xray(1),
        order(),
        result("FINDINGS: Small effusion \\S\\ left.\\.br\\IMPRESSION: Effusion."),
        result("Clear.", status="P"),
    ]
    for number, arrivals in enumerate(list(permutations(things))[::5]):
        arrive(dataset := make_dataset(str(number), clinical=True), *arrivals, *arrivals[:2])
        study = dataset.studies.get()
        assert (study.clinical_notes, study.attributes) == ("Toux & fièvre", {"priority": "stat"})
        assert (study.report.findings, study.report.impression) == ("Small effusion ^ left.", "Effusion.")
        assert (study.images.count(), study.report_versions.count(), dataset.waiting_reports.count()) == (1, 2, 0)


def test_a_report_under_another_patient_is_held(clinic):
    arrive(clinic, xray(1), result("Large mass.", patient=2, name="Other^Olga"))
    assert not hasattr(study_numbered(1), "report") and "patient id" in Conflict.objects.open().get().reason


def test_a_merge_waits_for_both_patients_and_then_for_a_person(clinic):
    merge = message("ADT^A40", "MRG|MRN0002")
    arrive(clinic, xray(2), merge, xray(1), merge)
    conflict = Conflict.objects.open().get()
    assert Patient.objects.count() == 2 and "are one person" in conflict.reason

    settle(conflict, True, None)
    arrive(clinic, merge)

    assert study_numbered(1).patient == study_numbered(2).patient and not Conflict.objects.open().exists()


def test_a_study_waits_until_it_has_been_quiet(clinic, tmp_path):
    (tmp_path / "object").write_bytes(b"x")
    (inbox := Inbox(clinic.pk)).keep_object("1.2", tmp_path / "object")
    assert not inbox.ready(60) and inbox.ready(0) and not Study.objects.exists()


@pytest.mark.parametrize(
    ("charset", "encoding"), [("8859/1", "latin-1"), ("UNICODE UTF-8", "utf-8"), ("", "cp1252"), ("", "utf-8")]
)
def test_accents_survive_each_character_set_and_line_end(charset, encoding):
    sent = order(charset=charset).replace("\r", "\n" if encoding == "cp1252" else "\r\n")
    (said,) = messages.read(messages.parsed(messages.text_of(sent.encode(encoding)))).contributions
    assert (said.identifiers.patient_name, said.details.clinical_notes) == ("Müller^Zoë", "Toux & fièvre")


@pytest.mark.parametrize(
    "sent",
    [
        message("ORU^R01", request(1, f24="CT", f25="F"), "OBX|1|TX|||A CT."),
        message("ORM^O01", "ORC|CA", request(1)),
        message("ADT^A08"),
        result("Clear.", status="X"),
        result("Clear. Overread is research software, and no medical device."),
    ],
)
def test_what_is_of_no_use_here_is_not_kept(sent):
    assert messages.read(messages.parsed(sent)) == messages.MessageContent()


def test_only_listed_titles_from_their_own_addresses_are_taken():
    listed, unlisted = Senders(None, ["PACS@10.0.0.5", "RIS@10.0.1.0/24"]), Senders(None, [])
    assert listed.allow("10.0.0.5", "PACS") and listed.allow("10.0.1.9", "RIS") and unlisted.allow("127.0.0.1", "ANY")
    assert not (listed.allow("10.0.0.5", "RIS") or listed.allow("127.0.0.1") or unlisted.allow("10.0.0.5"))
    with pytest.raises(UserError, match="is no sender"):
        Senders(None, ["PACS@pacs.example"])
