import numpy as np
import pytest
from django.core.management import CommandError

from errors import UserError
from inference import registry
from inference.models import ReportModel
from jobs.inline import run_inline
from studies.labels.store import save_label_set
from studies.models import Image, Patient, Study, StudyLabels
from tests.factories import make_dataset, make_label_set
from training.hidden_rates.fitted import fitted_studies
from training.hidden_rates.requests import HiddenRatesRequest
from training.hidden_rates.settling import default_rate

MILD = ({"cardiomegaly": "present"}, ["cardiomegaly/mild"])
SEVERE = ({"cardiomegaly": "present"}, ["cardiomegaly/severe"])
DENIED = ({"cardiomegaly": "absent"}, [])
SILENT = ({}, [])


class Encoder:
    """An image's key says how large its heart is."""

    def __init__(self):
        self.seen = set()

    def embed(self, images):
        self.seen |= {image.study_id for image in images}
        noise = [np.random.default_rng(int(image.digest)).normal(size=6) for image in images]
        return np.array([each + float(image.key) for each, image in zip(noise, images, strict=True)])


@pytest.fixture
def encoder(db, monkeypatch):
    found = Encoder()
    ReportModel.objects.create(name="encoder", backbone="encoder")
    monkeypatch.setattr(registry, "load_here", lambda model: found)
    monkeypatch.setattr("studies.images.screening.Screening._check", lambda self, image: None)  # They have no files.
    return found


def make_ward(*groups):
    """Each group is (count, what the report says, the heart's size, fields of the study). Size 0 is normal."""
    dataset = make_dataset()
    cases = [case for count, *case in groups for _ in range(count)]
    patients = Patient.objects.bulk_create(Patient(dataset=dataset, key=n) for n in range(len(cases)))
    studies = Study.objects.bulk_create(
        Study(dataset=dataset, patient=patient, key=patient.key, **{"split": "train", **fields})
        for patient, (_, _, fields) in zip(patients, cases, strict=True)
    )
    images = [Image(study=study, key=case[1], digest=study.key) for study, case in zip(studies, cases, strict=True)]
    for study, image in zip(studies, Image.objects.bulk_create(images), strict=True):
        study.frontal_image = image
    Study.objects.bulk_update(studies, ["frontal_image"])
    rows = [StudyLabels(study=s, labels=c[0][0], subtypes=c[0][1]) for s, c in zip(studies, cases, strict=True)]
    save_label_set(dataset, "rules", "report", rows, findings=["cardiomegaly", "edema"])
    truth = {s: {"cardiomegaly": "present" if c[1] else "absent"} for s, c in zip(studies, cases, strict=True)}
    make_label_set(dataset, "readers", "image", truth, ["cardiomegaly"])
    return dataset


@pytest.fixture
def estimate(command, encoder):
    return lambda *flags: command("hidden_rates", "--dataset", "ward", "--model", "encoder", *flags)


def test_bbe_finds_the_rate_in_the_training_studies_alone(estimate, encoder):
    ward = make_ward((100, MILD, 4, {}), (40, SILENT, 4, {}), (160, DENIED, 0, {}), (50, SILENT, 4, {"split": "test"}))
    result = estimate()
    assert result["rates"]["cardiomegaly/mild"][""] == pytest.approx(0.2, abs=0.05)
    training = set(ward.studies.filter(split="train").values_list("pk", flat=True))
    assert encoder.seen == training == {study.pk for study in fitted_studies(result)}


def test_an_unsupported_estimate_gives_way_to_the_default_with_a_note(estimate):
    ward = make_ward((25, MILD, 0, {}), (225, SILENT, 0, {}), (50, MILD, 0, {"split": "test"}))
    result = estimate("--subtypes", "cardiomegaly", "--limit", 120)
    # 25 stated hearts are 56.2% of 44.5, so 19.5 hide among the 225 others.
    assert result["rates"] == {"cardiomegaly": {"": pytest.approx(19.5 / 225, abs=1e-4)}}
    assert "classifier is too weak" in result["notes"][0]
    assert (
        "10.0% of training reports stating it and the paper's omission rate of 43.8%, 0.0866, is used"
        in result["notes"][0]
    )
    assert ward.label_sets.get(name="rules").hidden_rates.get().rate["value"] > 0.5


@pytest.mark.parametrize(("omitted", "stated", "rate"), [(0.113, 0.04, 0.0053), (0.438, 0.5, 0.2), (0.382, 1, 0.2)])
def test_the_default_follows_how_often_reports_state_it_up_to_a_fifth(omitted, stated, rate):
    assert default_rate(omitted, stated) == pytest.approx(rate, abs=1e-4)


def test_a_finding_without_a_default_is_not_trained_on_until_a_rate_is_typed_in(estimate):
    ward = make_ward((3, ({"edema": "present"}, []), 0, {}), (9, SILENT, 0, {}))
    result = estimate("--subtypes", "edema")
    assert result["rates"] == {} and "no default for this finding" in result["notes"][0]
    asked = HiddenRatesRequest(dataset=ward, model=ReportModel.objects.get(), subtypes=["edema"], required=True)
    with pytest.raises(UserError, match=r"Type a rate in.*reader study"):
        run_inline(asked.plan())
    estimate("--set", "edema=0.004")
    assert run_inline(asked.plan())["rates"] == {"edema": {"": 0.004}}


def test_a_limit_keeps_the_scarce_labeled_studies(estimate, encoder):
    make_ward((25, MILD, 4, {}), (200, SILENT, 0, {}))
    assert estimate("--limit", 80)["estimates"][0]["basis"] == "25 labeled and 55 unlabeled training studies"
    assert len(encoder.seen) == 80


def test_uncertain_reports_can_count_as_unlabeled(encoder):
    ward = make_ward((3, MILD, 4, {}), (2, ({"cardiomegaly": "uncertain"}, []), 4, {}))
    asked = HiddenRatesRequest(
        dataset=ward, model=ReportModel.objects.get(), subtypes=["cardiomegaly"], uncertain_is_stated=False
    )
    result = run_inline(asked.plan())
    assert result["estimates"][0]["basis"] == "3 labeled and 2 unlabeled training studies; uncertain as unstated"


def test_the_radiologists_rate_is_carried_over_to_a_subtype(estimate):
    make_ward(
        *((15, MILD, 1, {}), (5, SEVERE, 1, {})),
        *((6, SILENT, 1, {}), (2, DENIED, 1, {}), (32, DENIED, 0, {})),
        (30, SILENT, 1, {"split": "test"}),
    )
    result = estimate("--reference", "readers", "--subtypes", "cardiomegaly", "cardiomegaly/mild", "edema")
    assert result["rates"]["cardiomegaly"][""] == pytest.approx(8 / 40)
    assert result["rates"]["cardiomegaly/mild"][""] == pytest.approx(8 / 40 * 15 / 20 * 40 / 45)
    assert "edema" not in result["rates"]
    assert not fitted_studies(result).filter(split="test").exists()


def test_a_rate_from_test_studies_says_so(estimate):
    ward = make_ward((5, MILD, 1, {}), (1, SILENT, 1, {"split": "test"}), (3, SILENT, 0, {"split": "test"}))
    ward.label_sets.get(name="readers").rows.filter(study__split="train").delete()
    result = estimate("--reference", "readers", "--subtypes", "cardiomegaly")
    assert result["rates"] == {"cardiomegaly": {"": 0.25}}
    assert "come from test studies" in result["notes"][0]
    assert fitted_studies(result).filter(split="test").count() == 4


def test_each_stratum_gets_its_rate_or_else_that_of_all(estimate):
    ap, pa = {"view": "AP"}, {"view": "PA"}
    make_ward((4, SILENT, 1, ap), (6, SILENT, 0, ap), (1, SILENT, 1, pa), (9, SILENT, 0, pa), (3, MILD, 1, {}))
    result = estimate("--reference", "readers", "--subtypes", "cardiomegaly", "--stratify-by", "view")
    assert result["rates"] == {"cardiomegaly": {"": 0.25, "AP": 0.4, "PA": 0.1, "unknown": 0.25}}
    assert "where view is unknown" in result["notes"][0]


@pytest.mark.parametrize(("hidden_size", "fails"), [(4, False), (3, True)])
def test_the_scar_check_fails_where_the_omitted_hearts_are_smaller(command, estimate, hidden_size, fails):
    make_ward((30, MILD, 4, {}), (20, SILENT, hidden_size, {}), (20, SILENT, 0, {}))
    checks = command("scar_check", "--dataset", "ward", "--model", "encoder", "--reference", "readers")["checks"]
    assert [checks["cardiomegaly"][key] for key in ("labeled", "hidden", "fails")] == [30, 20, fails]
    notes = estimate("--reference", "readers", "--subtypes", "cardiomegaly/mild")["notes"]
    assert any("fails the SCAR check" in note and "did not help" in note for note in notes) == fails


def test_the_scar_check_counts_a_patient_once(command, encoder):
    ward = make_ward((30, MILD, 4, {}), (20, SILENT, 4, {}))
    ward.studies.filter(key__in=range(30, 50)).update(patient=ward.patients.get(key=30))
    checks = command("scar_check", "--dataset", "ward", "--model", "encoder", "--reference", "readers")["checks"]
    assert (checks["cardiomegaly"]["hidden"], checks["cardiomegaly"]["p_value"]) == (1, None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--reference", "rules"], "read from its images"),
        (["--reports", "readers"], "does not hold labels of ward's reports"),
        (["--stratify-by", "scanner"], "no attribute 'scanner'"),
        (["--limit", "0"], "Limit cannot be 0"),
        (["--set", "cardiomegaly=1"], "from 0 to under 1"),
        (["--set", "cardiomegaly=nan"], "from 0 to under 1"),
        (["--set", "cardiomegaly"], "gives no rate"),
    ],
)
def test_a_mistake_is_named(estimate, flags, message):
    make_ward((2, MILD, 1, {}), (2, SILENT, 0, {}))
    with pytest.raises(CommandError, match=message):
        estimate(*flags)


def test_a_reference_kept_for_evaluation_is_refused(estimate):
    make_ward((2, MILD, 1, {})).label_sets.filter(name="readers").update(for_hidden_rates=False)
    with pytest.raises(CommandError, match="kept for evaluation"):
        estimate("--reference", "readers")
