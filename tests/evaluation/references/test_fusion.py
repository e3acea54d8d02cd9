import pytest
from django.core.management import CommandError

from studies.models import LabelSet, StudyLabels
from tests.factories import make_label_set
from workflows.deletion.deleting import delete


@pytest.fixture
def fuse(ward, command):
    second = {study: {"cardiomegaly": "present"} for study in ward.studies[4:7]}
    make_label_set(ward.dataset, "second", "image", second, simulated=True, for_hidden_rates=False)
    return lambda *flags: command("fuse", "truth", "second", "--dataset", "ward", "--method", "or", *flags)


def test_a_fusion_keeps_the_sample_and_the_limits_of_its_readers(ward, fuse):
    ward.images.rows.update(stratum="all", weight=4)
    assert fuse("--name", "either")["studies"] == 10
    fused = LabelSet.objects.get(name="either")
    rows = list(fused.rows.order_by("study"))
    assert [row.labels for row in rows] == [{"cardiomegaly": "present"}] * 7 + [{"cardiomegaly": "absent"}] * 3
    assert (rows[0].subtypes, rows[0].stratum, rows[0].weight) == (["cardiomegaly/mild"], "all", 4)
    assert (fused.source, fused.simulated, fused.for_hidden_rates) == ("image", True, False)


def test_readers_who_each_read_half_of_a_stratum_fuse_to_half_their_weight(ward, fuse):
    ward.images.rows.exclude(study__in=ward.studies[:3]).delete()
    StudyLabels.objects.update(stratum="of sixty", weight=60 / 3)
    fuse("--name", "either")
    assert list(LabelSet.objects.get(name="either").rows.values_list("weight", flat=True)) == [10] * 6


def test_a_fusion_is_scored_against_the_adjudication(ward, fuse):
    decisions = {
        study: {"cardiomegaly": "present" if index < 5 else "absent"} for index, study in enumerate(ward.studies)
    }
    make_label_set(ward.dataset, "decided", "image", decisions)
    # They agree on 8 of 10, and would on 5 by chance.
    assert fuse("--name", "x", "--adjudication", "decided")["cohen"]["cardiomegaly"]["value"] == pytest.approx(0.6)


def test_a_fusion_replaces_an_earlier_one_but_never_anyones_own_labels(ward, fuse):
    make_label_set(ward.dataset, "third", "image", {ward.studies[0]: {}})
    fuse("--name", "either")
    fuse("--name", "either")
    with pytest.raises(CommandError, match="already has a label set 'third'"):
        fuse("--name", "third")
    assert LabelSet.objects.get(name="third").rows.count() == 1


def test_a_fusion_can_be_deleted(fuse):
    fuse("--name", "either")
    delete(LabelSet.objects.get(name="either"), None)
    assert not LabelSet.objects.filter(name="either").exists()


def test_the_neural_fusion_asks_for_an_adjudication(fuse):
    with pytest.raises(CommandError, match="learns from adjudicated labels"):
        fuse("--name", "x", "--method", "neural")


def test_the_neural_fusion_finds_the_adjudication_by_its_name(ward, fuse):
    make_label_set(ward.dataset, "adjudicated", "image", {study: {"cardiomegaly": "absent"} for study in ward.studies})
    assert fuse("--name", "x", "--method", "neural")["adjudication"] == "adjudicated"
    assert [row.labels for row in LabelSet.objects.get(name="x").rows.all()] == [{"cardiomegaly": "absent"}] * 10
