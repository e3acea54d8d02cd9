import pytest
from django.core.management import CommandError

from inference.best_scores import BestScores
from inference.detectors.heat_maps import peak
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector, heat_map
from studies.models import Image
from tests.detectors import chest, effusion_ward
from tests.factories import make_dataset, make_label_set, make_study

EFFUSION = "pleural_effusion"


@pytest.fixture
def ward(db):
    return effusion_ward()


@pytest.fixture
def train(command, tiny_encoder):
    def run(*datasets, name="finder", options=()):
        command("train_detector", "--dataset", *datasets, "--name", name, "--encoder", tiny_encoder, *options)
        return Detector.objects.get(name=name)

    return run


def test_detector_finds_what_reports_state_and_omit_with_its_side_and_place(ward, train, command):
    detector = train(ward)
    command("score_model", "finder", "--dataset", ward, "--method", "detector")

    effusion, heart = (detector.calibrations.get(finding=each) for each in (EFFUSION, "cardiomegaly"))
    assert (effusion.skilled, effusion.side_skilled, effusion.grade_skilled) == (True, True, False)
    assert effusion.against_reports and not heart.skilled and best_detector(ward) == detector
    detected = BestScores(detector).of(ward.studies.all())
    for study in ward.studies.filter(split="test"):
        side, found = study.attributes["effusion"], detected[study.pk]
        assert list(found) == [EFFUSION] and found[EFFUSION].passes == bool(side)
        if side:
            across, down = peak(heat_map(detector, study, EFFUSION))
            assert found[EFFUSION].subtype.slug == f"{EFFUSION}/{side}"
            assert abs(across - (0.75 if side == "left" else 0.25)) < 0.15 and abs(down - 0.75) < 0.15
    rows = ward.label_sets.get(name="finder", source="model").rows
    written = {study: scores[EFFUSION] for study, scores in rows.values_list("study", "scores")}
    assert written == pytest.approx({study: found[EFFUSION].probability for study, found in detected.items()})
    assert set(detector.detections.filter(out_of_fold=True).values_list("study__split", flat=True)) == {"train"}
    assert set(detector.fitted_patients.values_list("studies__split", flat=True)) == {"train", "validation"}

    with pytest.raises(CommandError, match="'finder' from other data or settings"):
        train(ward, options=["--seed", 1])


def test_a_learned_patient_is_scored_out_of_fold_in_any_dataset_and_a_new_image_anew(
    ward, train, command, tiny_network
):
    detector = train(ward, options=["--network", tiny_network, "--steps", 3, "--image-size", 32])
    other, learned = make_dataset("other"), ward.studies.order_by("pk")[1]
    copy, stranger = (make_study(other, image=chest([seed, len(ward.name)], "left")) for seed in (1, 999))
    command("score_model", "finder", "--dataset", other, "--method", "detector")

    stored = {each.study: each for each in detector.detections.filter(study__in=[learned, copy, stranger])}
    assert stored[copy].out_of_fold and not stored[stranger].out_of_fold
    assert stored[copy].scores == pytest.approx(stored[learned].scores, abs=0.05)

    healthy = make_study(make_dataset("spare"), image=chest(1000)).frontal_image
    Image.objects.filter(study=stranger).update(digest=healthy.digest, location=healthy.location)
    assert stranger.pk not in BestScores(detector).of(other.studies.all())
    assert heat_map(detector, stranger, EFFUSION) is None
    command("score_model", "finder", "--dataset", other, "--method", "detector")
    assert detector.detections.current().get(study=stranger).scores[EFFUSION] < stored[stranger].scores[EFFUSION]


def test_held_out_patients_and_unreadable_images_are_not_learned_from(ward, train):
    first, second, third = ward.studies.order_by("pk")[:3]
    other = effusion_ward("other", train=2, validation=0, test=0)
    make_study(other, "Clear.", image=chest([0, len(ward.name)]), split="test")
    second.frontal_image.path.write_bytes(b"damaged")
    make_label_set(ward, "kept for evaluation", "image", {third: {}}, for_hidden_rates=False)

    detector = train(ward, other)

    assert detector.lineage["images"] == 59
    assert not detector.folds.filter(patient__in=[first.patient, second.patient, third.patient])
    notes = " ".join(detector.notes)
    assert "also in a validation or test split are left out: 1." in notes and f"read: study {second.key}." in notes


def test_radiologists_labels_take_over_from_reports_and_a_chosen_point_stays(ward, train, command):
    detector = train(ward)
    command("operating_point", "finder", EFFUSION, "--specificity", 0.95)
    by_reports = detector.calibrations.get(finding=EFFUSION)
    truth = {one: {EFFUSION: "present" if one.attributes["effusion"] else "absent"} for one in ward.studies.all()}
    make_label_set(ward, "readers", "image", truth, findings=[EFFUSION])

    command("calibrate_detector", "finder", "--dataset", ward)

    effusion = detector.calibrations.get(finding=EFFUSION)
    assert not effusion.against_reports and effusion.reference.startswith("readers")
    assert (by_reports.evidence["positives"], effusion.evidence["positives"]) == (30, 36)  # None of the test split's.
    assert effusion.omission_rate == pytest.approx(1 / 6, abs=0.03) and 0.95 <= effusion.specificity < 1
    assert effusion.evidence["sensitivity"]["value"] == 1 > by_reports.evidence["sensitivity"]["value"]
    assert detector.calibrations.get(finding="cardiomegaly").against_reports


def test_the_same_studies_under_other_ids_give_the_same_weights(db, train):
    sizes = {"train": 48, "validation": 0, "test": 0}
    first = train(effusion_ward(**sizes))
    first.datasets.update(name="first")
    second = train(effusion_ward(**sizes), name="second")

    assert len({(each.folder / "heads.safetensors").read_bytes() for each in (first, second)}) == 1


def test_a_backbones_cached_features_serve_as_the_encoder(ward, command, tiny_model):
    command("train_detector", "--dataset", ward, "--name", "finder", "--encoder", tiny_model.name)

    assert Detector.objects.get(encoder=tiny_model.backbone).calibrations.get(finding=EFFUSION).skilled


def test_too_few_positives_are_refused_by_name(db, train):
    with pytest.raises(CommandError, match="No finding is stated for 20 patients"):
        train(effusion_ward(train=8, validation=0, test=0))
    assert not Detector.objects.exists()


def test_detector_is_erased_from_and_deleted_like_a_model(ward, train, command):
    detector, study = train(ward), ward.studies.order_by("pk")[0]

    erased = command("erase_patient", study.patient.key, "--dataset", ward, "--yes")
    detector.refresh_from_db()
    assert erased["models"] == ["finder"] and "was erased" in detector.notes[-1]
    assert detector.detections.count() == 71 and detector.folds.count() == 59

    with pytest.raises(CommandError, match=r"Detectors were fitted on it.*finder"):
        command("delete_dataset", ward, "--yes")
    assert detector.folder.exists() and command("delete_detector", "finder", "--yes")["deleted"]
    assert not detector.folder.exists() and command("delete_dataset", ward, "--yes")["deleted"]
