"""The review page by keyboard alone."""

from datetime import date

import pytest
from playwright.sync_api import expect

from reporting.models import Decision, Rejection, Review, SignedReport
from studies.models import Identity
from tests import servers
from tests.factories import make_dataset, make_study
from tests.reporting.review.drafts import NORMAL, clinicians, drafted


@pytest.fixture
def dataset(transactional_db):
    return make_dataset()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_study(page, name):
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.get_by_role("region", name="Report")).to_be_focused()


def test_from_the_worklist_to_an_edit_a_suggestion_a_signature_and_an_addendum(sign_in, dataset):
    make_study(dataset, "Clear lungs.", patient="Urgent", date=date(2020, 3, 1))
    routine = drafted(dataset, patient="Routine")
    urgent = drafted(
        dataset,
        "Heart size is normal. Stable left pneumothorax.",
        "Pneumothorax.",
        suggesting=["cardiomegaly", "atelectasis"],
        trace="Let me think.",
        patient="Urgent",
        date=date(2021, 3, 1),
    )
    page = sign_in(*clinicians("ada"))
    findings, state = page.get_by_role("textbox", name="Findings"), page.get_by_role("status", name="State")

    expect(page.get_by_role("link", name="Next study")).to_be_focused()
    press(page, "ArrowDown", "Enter")
    expect_study(page, "Urgent")
    expect(page.locator(".origin")).to_have_text("Unsigned Draft written by the model scribe")
    expect(page.locator(".marks mark.comparison")).to_have_text("Stable")
    expect(page.get_by_text("Let me think.")).to_be_hidden()
    press(page, "p")
    expect(page.locator(".viewer-name")).to_have_text(["PA · seen by the model", "Earlier: 1 Mar 2020 · PA"])

    # Typed letters are neither the page's keys nor the viewer's, and they outlive a lost connection and a reload.
    page.route("**/save/", lambda route: route.abort())
    press(page, "t", "Control+End")
    page.keyboard.type(" Fixed rib fracture.")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.reload()
    page.unroute("**/save/")
    expect(state).to_have_text("Saved")
    expect(page.locator("[data-section=findings] mark.present")).to_have_text(["pneumothorax", "fracture"])

    press(page, "a")
    expect(findings).to_have_value("There is cardiomegaly. Stable left pneumothorax. Fixed rib fracture.")
    press(page, "d")
    expect(page.get_by_text("Possibly omitted", exact=True)).to_be_hidden()

    # The server takes the signature, and its answer is lost.
    page.route("**/sign/", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("cannot go to the PACS")
    press(page, "Enter")
    expect_study(page, "Routine")

    press(page, "ArrowLeft")
    expect_study(page, "Urgent")
    press(page, "t")
    page.keyboard.type("The ward was told.")
    press(page, "Control+Enter", "Enter")
    expect(page.get_by_role("heading", name="Addendum by ada")).to_be_visible()

    press(page, "w")
    expect(page.get_by_role("link", name="Next study")).to_be_focused()
    press(page, "Enter")
    expect_study(page, "Routine")
    press(page, "x", "3", "Enter")
    expect(page.get_by_text("It still needs a report")).to_be_visible()

    report = SignedReport.objects.get(study=urgent.study)
    assert report.findings == "There is cardiomegaly. Stable left pneumothorax. Fixed rib fracture."
    assert report.seconds > 0
    assert report.addenda.get().text == "The ward was told."
    assert dict(Decision.objects.values_list("finding", "accepted")) == {"cardiomegaly": True, "atelectasis": False}
    assert Rejection.objects.get(review=routine).reason == "It is garbled or repeats itself"
    assert page.evaluate("Object.keys(localStorage).filter((name) => name.includes('unsent'))") == []


def test_a_suggestion_takes_only_the_denial_and_undo_brings_it_back(sign_in, dataset):
    review = drafted(dataset, "No pleural effusion.", suggesting=["pleural_effusion"], patient="Only")
    page = sign_in(*clinicians("ada"))
    page.get_by_role("link", name="Only").click()
    expect_study(page, "Only")
    findings, impression = (page.get_by_role("textbox", name=name) for name in ("Findings", "Impression"))
    typed = "No pleural effusion, 8 mm nodule in the right upper lobe."
    added = "There is a pleural effusion. 8 mm nodule in the right upper lobe."

    press(page, "t", "Control+End", "Backspace")
    page.keyboard.type(typed.removeprefix("No pleural effusion"))
    expect(page.locator(".suggestion .change")).to_contain_text("8 mm nodule in the right upper lobe.")
    expect(page.locator(".suggestion del")).to_have_text(["No pleural effusion,", "No acute disease."])
    press(page, "Escape", "a")
    expect(findings).to_have_value(added)
    expect(impression).to_have_value("Pleural effusion.")
    expect(page.locator(".review")).to_have_attribute("aria-busy", "false")

    # What was typed since goes first, then the suggestion in both sections, then what was typed before.
    press(page, "t", "Control+End", "!", "Control+z")
    expect(findings).to_have_value(added)
    press(page, "Escape", "Control+z")
    expect(findings).to_have_value(typed)
    expect(impression).to_have_value(NORMAL[1])
    expect(page.get_by_role("status", name="State")).to_have_text("Saved")
    review.refresh_from_db()
    assert (review.findings, review.impression) == (typed, NORMAL[1])
    press(page, "t", "Control+z")
    expect(findings).not_to_have_value(typed)
    assert findings.input_value().startswith("No pleural effusion")


@pytest.mark.system
def test_two_clinicians_race_for_one_study(sign_in, dataset):
    review = drafted(dataset, patient="Only", image=False)
    pages = {user.username: sign_in(user) for user in clinicians("ada", "bo")}

    for page in pages.values():
        page.get_by_role("link", name="Only").click(no_wait_after=True)
    for page in pages.values():
        expect_study(page, "Only")
    review.refresh_from_db()
    winner = pages.pop(review.claimant.username)
    ((name, other),) = pages.items()
    expect(other.get_by_text(f"{review.claimant} is reporting this study")).to_be_visible()
    expect(other.get_by_role("textbox", name="Findings")).not_to_be_editable()

    winner.get_by_label("Impression").fill("Saved in time.")
    expect(winner.get_by_role("status", name="State")).to_have_text("Saved")
    other.get_by_role("button", name="Take it over").click()
    expect(other.get_by_label("Impression")).to_have_value("Saved in time.")
    winner.get_by_label("Impression").fill("Too late.")
    expect(winner.get_by_role("alert")).to_have_text(f"{name} is reporting this study.")

    press(other, "Control+Enter", "Enter")
    expect(other.get_by_text("You signed")).to_be_visible()
    press(winner, "Control+Enter")
    expect(winner.locator(".origin")).to_contain_text(f"Signed by {name}")
    expect(winner.locator("section", has_text="Your text, which was not saved")).to_contain_text("Too late.")
    report = SignedReport.objects.get()
    assert (report.signer_name, report.findings, report.impression) == (name, NORMAL[0], "Saved in time.")


@pytest.mark.system
def test_writing_by_hand_with_a_template_and_leaving_what_is_unsigned(sign_in, dataset):
    first, second = drafted(dataset, patient="First"), drafted(dataset, patient="Second")
    Identity.objects.create(study=first.study, patient_id="HOSPITAL-GROUP-NORTH-0000123456789", patient_name="First")
    page = sign_in(*clinicians("ada"))
    page.get_by_role("link", name="Templates").click()
    for label, text in {"Name": "ptx", "Text": "Large left pneumothorax.", "Impression": "Right pneumothorax."}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("main").get_by_role("link", name="Worklist").click()
    page.get_by_role("link", name="Second").click()
    expect_study(page, "Second")

    page.go_back()
    servers.wait_until(lambda: not Review.objects.get(pk=second.pk).claimant, 20)

    page.get_by_role("link", name="First").click()
    expect_study(page, "First")
    assert page.locator(".banner dd").first.evaluate("id => id.scrollWidth <= id.clientWidth")
    press(page, "x", "1", "Control+Enter")
    page.keyboard.type("Hazy film.")
    findings = page.get_by_role("textbox", name="Findings")
    expect(findings).to_have_value("Hazy film.")
    page.keyboard.type(" .ptx ")
    expect(findings).to_have_value("Hazy film. Large left pneumothorax. ")
    press(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("left in the findings, and right in the impression")
    press(page, "t")
    page.keyboard.type("Dr Ward")
    press(page, "Enter")
    expect_study(page, "Second")
    assert SignedReport.objects.get().communication.told == "Dr Ward"

    press(page, "ArrowLeft")
    expect_study(page, "First")
    press(page, "t", "A", "Escape")
    warnings = []
    page.once("dialog", lambda dialog: (warnings.append(dialog.message), dialog.dismiss()))
    press(page, "ArrowRight")
    expect_study(page, "First")
    assert "not signed" in warnings[0]
