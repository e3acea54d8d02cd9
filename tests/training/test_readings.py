import pytest
import torch
from torch.nn.functional import softplus

from inference.models import ReportModel
from studies.findings import BUILT_IN, Subtype
from studies.labelers.rules import read_report
from tests.factories import make_dataset, make_label_set, make_study
from training.objectives import dpo_loss, pu_dpo_loss, pu_risks
from training.pairs.documented import Documented
from training.readings import in_agreement_with, rate_of_unread, read_as, readings_of

MARGINS = torch.tensor([0.3, -1.0, 2.0, 0.5, -0.2, 1.2])
LABELED = torch.tensor([True, True, True, False, False, False])


def loss(read, rate=0.2):
    positive, negative = pu_risks(softplus(-MARGINS), softplus(MARGINS), LABELED, rate, read=torch.tensor(read).bool())
    return positive + negative.clamp(min=0)


def test_read_pairs_take_their_own_loss_and_the_unread_pu_dpos():
    torch.testing.assert_close(loss([0] * 6), pu_dpo_loss(MARGINS, LABELED, 0.2))
    torch.testing.assert_close(loss([1] * 6), dpo_loss(MARGINS, LABELED))
    unread = [1, 2, 4, 5]
    expected = (
        softplus(-MARGINS[0]) + softplus(MARGINS[3]) + 4 * pu_dpo_loss(MARGINS[unread], LABELED[unread], 0.2)
    ) / 6
    torch.testing.assert_close(loss([1, 0, 0, 1, 0, 0]), expected)


def seen(*slugs, absent=()):
    labels = {slug.partition("/")[0]: "present" for slug in slugs} | dict.fromkeys(absent, "absent")
    return Documented.from_labels(labels, slugs, labels)


def test_a_reading_tells_of_a_subtype_only_as_far_as_it_goes():
    readings = (
        seen("atelectasis/mild/left"),
        seen("atelectasis/right"),
        seen("atelectasis/mild"),
        seen(absent=["atelectasis"]),
        seen("edema"),
    )
    assert [read_as(each, Subtype.parse("atelectasis/mild/left")) for each in readings] == [
        True,
        False,
        None,
        False,
        None,
    ]


@pytest.mark.parametrize(
    ("reading", "subtypes"),
    [
        (seen("cardiomegaly/mild"), ["cardiomegaly/mild", "pleural_effusion/small/left"]),
        (seen(absent=["pleural_effusion"]), []),
        (seen("pleural_effusion/small/right"), ["pleural_effusion/small/right"]),
        (seen("pleural_effusion"), ["pleural_effusion/small/left"]),
    ],
)
def test_a_target_is_edited_to_agree_with_its_reading(reading, subtypes):
    edited = in_agreement_with(
        reading, "Findings: The heart size is normal. Small left effusion. Old sternotomy.", BUILT_IN
    )
    assert list(map(str, read_report(edited).subtypes)) == subtypes and "Old sternotomy." in edited


def test_what_readings_found_is_no_longer_hidden():
    assert [rate_of_unread(0.2, 100, *read) for read in ((0, 0), (20, 12), (20, 4), (30, 25))] == pytest.approx(
        [0.2, 0.1, 0.2, 0]
    )


def test_only_independent_readings_of_training_patients_count(db):
    dataset = make_dataset()
    plain, split, reserved, shared = (make_study(dataset, "Clear.", patient=name) for name in "abcd")
    tested = make_study(dataset, "Clear.", patient="d", split="test")
    big, normal = {"cardiomegaly": "present"}, {"cardiomegaly": "absent"}
    make_label_set(dataset, "one", "image", dict.fromkeys((plain, split, reserved, shared, tested), big))
    make_label_set(dataset, "two", "image", {split: normal})
    make_label_set(dataset, "kept", "image", {reserved: big}, for_hidden_rates=False)
    for name, marks in {
        "signed": {"draft_in_view": True, "for_hidden_rates": False},
        "made up": {"simulated": True},
        "drawn": {"kind": "truth"},
    }.items():
        make_label_set(dataset, name, "image", {plain: normal}, **marks)
    assert {study: each.labels for study, each in readings_of(dataset).items()} == {plain.pk: big}

    make_label_set(dataset, "study/adjudicated", "image", {split: normal, plain: normal})
    assert [each.labels for each in readings_of(dataset).values()] == [normal, normal]


def test_sft_and_pairs_learn_the_readings_and_the_lineage_counts_them(command, tiny_model):
    dataset = make_dataset()
    studies = [
        make_study(dataset, "Mild cardiomegaly." if n < 3 else "The lungs are clear. No effusion.") for n in range(8)
    ]
    make_label_set(
        dataset, "read", "image", {studies[0]: {"cardiomegaly": "absent"}, studies[7]: {"cardiomegaly": "present"}}
    )
    command("label", "--dataset", dataset)
    pairs = command("pairs", "--dataset", dataset, "--from-reports", "--subtypes", "cardiomegaly", "--pairs", 10)[
        "pair_set"
    ]

    def trained(*options):
        fixed = (
            "--from",
            tiny_model.name,
            "--steps",
            1,
            "--batch",
            4,
            "--validations",
            0,
            "--subtypes",
            "cardiomegaly",
        )
        model = ReportModel.objects.get(name=command("train", "--dataset", dataset, *fixed, *options)["model"])
        by_image = {each.digest: each for each in model.run.folder.examples("train")}
        return model, [by_image[studies[index].frontal_image.digest] for index in (0, 7)]

    model, targets = trained("--method", "sft")
    assert ["cardiomegaly" in each.responses[0].lower() for each in targets] == [False, True]
    assert model.lineage["readings"] == 2
    model, pair = trained("--method", "pu-dpo", "--pair-set", pairs, "--hidden-rates", 0.4)
    assert [(each.read, each.labeled) for each in pair] == [(True, False), (True, True)]
    assert model.run.folder.recipe().hidden_rates == {"cardiomegaly": {"": 0.25}}  # One of 5 × 0.4 is left among 4.
    assert trained("--method", "sft", "--no-readings")[0].lineage["readings"] == 0
