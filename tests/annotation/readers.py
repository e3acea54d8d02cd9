"""Small reader studies and audits, and answering them without a browser."""

from playwright.sync_api import expect

from annotation.campaigns.answering import AnswerEdit, save_answers, submit
from annotation.campaigns.models import Assignment
from annotation.reader_study.design import ReaderStudyDesign, set_up
from inference.models import ReportModel
from tests.factories import make_dataset, make_study, make_user
from training.models import Pair, PairSet

NORMAL = dict.fromkeys(("cardiomegaly", "pleural_effusion", "atelectasis"), "definitely_absent")
BIG_HEART = NORMAL | {"cardiomegaly": "probably_present", "cardiomegaly_severity": "mild"}


def radiologists(*names, **roles):
    """Unless they hold other roles too, they see only what being a reader gives them."""
    return [make_user(name, is_radiologist=True, has_every_dataset=bool(roles), **roles) for name in names]


def ward(size=3):
    dataset = make_dataset()
    for _ in range(size):
        make_study(dataset, "The lungs are clear.")
    return dataset


def open_study(dataset, readers, adjudicators=(), **design):
    """On all of the dataset, with every reading counted."""
    plain = {"name": "trial", "strata": (), "written_share": 0, "fewest_readings": 1}
    return set_up(ReaderStudyDesign(dataset=dataset, readers=readers, adjudicators=adjudicators, **plain | design))


def assignment_of(user, campaign, key="s1"):
    return Assignment.objects.get(reader__user=user, case__campaign=campaign, case__study__key=key)


def answer(assignment, answers):
    """In place of whatever was answered before."""
    shown = dict.fromkeys(assignment.answers, "") | answers
    save_answers(assignment, AnswerEdit(shown, changed=shown))
    submit(assignment, shown)


def read(user, campaign, key, answers):
    answer(assignment_of(user, campaign, key), answers)


def rows_of(dataset, name, column="labels"):
    return dict(dataset.label_sets.get(name=name).rows.values_list("study__key", column))


def make_pair_set(label_set, pairs):
    """From (study, subtype, stratum) triples."""
    model, _ = ReportModel.objects.get_or_create(name="writer")
    pair_set = PairSet.objects.create(dataset=label_set.dataset, model=model, label_set=label_set, complete=True)
    for study, subtype, stratum in pairs:
        texts = {"with_finding": "The heart is mildly enlarged. Lungs clear.", "without_finding": "Lungs clear."}
        Pair.objects.create(pair_set=pair_set, study=study, subtype=subtype, stratum=stratum, base="Clear.", **texts)
    return pair_set


def work_through(page, count, keys_for, total=None, first=1):
    page.goto("/reading/")
    expect(page.get_by_role("link", name="Next case")).to_be_focused()
    page.keyboard.press("Enter")
    for number in range(first, first + count):
        expect(page.get_by_role("heading", level=1)).to_have_text(f"{number} of {total or count}")
        expect(page.locator(".question.current")).to_be_visible()
        page.keyboard.type(keys_for(number))
        page.keyboard.press("Enter")
    expect(page.locator(".case-list")).to_be_visible()


def patient_on(page):
    return int(page.locator(".about p").first.inner_text().removeprefix("Patient "))


def row_of(page, heading, name):
    return page.locator("section.card", has_text=heading).get_by_role("row", name=name).first
