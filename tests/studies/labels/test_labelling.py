import pytest
from django.core.management import CommandError

from studies.labelers.rules import RuleLabeler
from studies.labels.defaults import needs_labelling, report_label_set
from studies.templatetags.labels import highlighted
from tests.factories import make_dataset, make_label_set, make_study


def test_each_section_is_a_set_that_records_its_labeler_and_skips_reports_without_that_section(command):
    ward = make_dataset()
    make_study(ward, "Mild cardiomegaly.", "Left effusion.", image=False)
    make_study(ward, "No edema.", image=False)
    command("label", "--dataset", "ward")
    result = command("label", "--dataset", "ward", "--section", "impression")

    whole, impression = ward.label_sets.order_by("name")
    assert (whole.name, whole.source, whole.labeler, whole.labeler_version) == (
        "rules",
        "report",
        "rules",
        RuleLabeler().version,
    )
    assert list(whole.rows.order_by("study").values_list("subtypes", flat=True)) == [
        ["cardiomegaly/mild", "pleural_effusion/left"],
        [],
    ]
    assert (impression.name, [row.labels for row in impression.rows.all()]) == (
        "rules/impression",
        [{"pleural_effusion": "present"}],
    )
    assert result["notes"] == ["Reports without impression were left unlabelled: 1."]


def test_labelling_again_follows_a_changed_report_in_the_same_set(command):
    study = make_study(make_dataset(), "Edema.", image=False)
    first = command("label", "--dataset", "ward")
    study.report.text = "Fracture."
    study.report.save()
    assert command("label", "--dataset", "ward")["label_set"] == first["label_set"]
    assert study.labels.get().labels == {"fracture": "present"}


def test_a_dataset_without_reports_is_refused(command):
    make_study(make_dataset(), image=False)
    with pytest.raises(CommandError, match="has no reports to label"):
        command("label", "--dataset", "ward")


def test_the_default_set_is_the_rules_else_another_on_whole_reports(db):
    ward = make_dataset()
    make_label_set(ward, "truth", "image", {})
    make_label_set(ward, "rules/findings", "report", {}, section="findings")
    assert report_label_set(ward) is None
    mined = make_label_set(ward, "mined", "report", {})
    assert report_label_set(ward) == mined
    rules = make_label_set(ward, "rules", "report", {}, section="report")
    assert report_label_set(ward) == rules


def test_highlighting_marks_each_span_once_and_keeps_text_as_text(db):
    assert highlighted("<b>Large right & small left effusions</b>. No edema") == (
        '&lt;b&gt;Large right &amp; small left <mark class="mention present" '
        'title="Small left pleural effusion: present; Large right pleural effusion: present">effusions</mark>'
        '&lt;/b&gt;. No <mark class="mention absent" title="Edema: absent">edema</mark>'
    )


def test_an_unread_report_needs_no_more_labelling_until_it_changes(command):
    ward = make_dataset()
    foreign = make_study(ward, "Kein Pneumothorax.", image=False)
    make_study(ward, "No pneumothorax.", image=False)
    command("label", "--dataset", "ward")
    assert not needs_labelling(ward)

    newer = make_study(ward, "Mild edema.", image=False)
    assert needs_labelling(ward)
    newer.delete()
    foreign.report.text = "No pneumothorax."
    foreign.report.save()
    assert needs_labelling(ward)


def test_a_report_in_another_language_gets_no_row_and_is_counted(command):
    ward = make_dataset()
    make_study(ward, "Kein Pneumothorax.", image=False)
    with pytest.raises(CommandError, match=r"1 were left unread\. The LLM labeler"):
        command("label", "--dataset", "ward")
    english = make_study(ward, "No pneumothorax.", image=False)
    result = command("label", "--dataset", "ward")
    assert (result["labelled"], result["unread"], result["malformed"]) == (1, 1, 0)
    assert "The LLM labeler reads" in result["notes"][0]
    assert [row.study for row in report_label_set(ward).rows.all()] == [english]

    llm = make_label_set(ward, "llm", "report", {study: {} for study in ward.studies.all()}, section="report")
    assert report_label_set(ward) == llm
