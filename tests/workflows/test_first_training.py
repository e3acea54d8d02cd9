import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from inference.models import Draft
from tests.canvas import assert_shows


@pytest.mark.system
def test_a_researcher_trains_in_the_admin_and_opens_a_draft(worker, ward, tiny_backbone, researcher, sign_in):
    page = sign_in(researcher)
    expect(page.get_by_role("button", name="Try it on the demo")).to_be_visible()
    expect(page.get_by_role("link", name="Import your data")).to_be_visible()

    page.get_by_role("link", name="Admin").click()
    page.get_by_role("link", name="Train a model").click()
    page.get_by_label("Starting model").select_option(str(tiny_backbone))
    page.get_by_text("More settings").click()
    page.get_by_label("Steps", exact=True).fill("3")
    page.get_by_label("Validations", exact=True).fill("1")
    expect(page.get_by_label("Preview")).to_contain_text("Train 3 steps")
    page.get_by_role("button", name="Launch").click()
    page.wait_for_url("**/jobs/*/")
    page.reload()
    page.get_by_role("link", name="Open the result").click()
    expect(page.get_by_role("img", name="Loss", exact=True)).to_be_visible()

    page.get_by_role("link", name="Open the model").click()
    page.get_by_role("link", name="Write drafts").click()
    page.get_by_role("button", name="Launch").click()
    page.get_by_role("link", name="Open the result").click()
    draft = Draft.objects.filter(study__report__findings__startswith="Mild").first()
    page.get_by_role("link", name=f"Study {draft.study}", exact=True).click()

    expect(page.get_by_text("Written by a model, unsigned")).to_be_visible()
    expect(page.locator(".panel")).to_contain_text(draft.study.report.findings)
    assert_shows(page, np.asarray(Image.open(draft.study.frontal_image.path)))
