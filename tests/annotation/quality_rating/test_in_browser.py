import numpy as np
import pytest
from playwright.sync_api import expect

from annotation.campaigns.models import Assignment
from evaluation.quality.versions import load_version
from tests.canvas import assert_shows


@pytest.mark.system
def test_a_rater_chooses_between_linked_versions_by_keyboard(transactional_db, sign_in, command, degraded, rater):
    command("quality_rating", "--dataset", "ward", "--readers", "rater", "--images", 1, "--methods", "blur:1", "blur:4")
    assignment = Assignment.objects.get()
    page = sign_in(rater)
    page.goto("/reading/")
    page.get_by_role("link", name="Next case").click()

    for shown in (np.asarray, np.flipud):
        for index, version in enumerate(assignment.case.trial.versions):
            assert_shows(page, shown(load_version(version).display()), index)
        page.keyboard.press("v")
    page.keyboard.press("3")
    page.keyboard.press("Enter")

    expect(page.get_by_text("You have submitted every case")).to_be_visible()
    assert command("quality_results", "quality-1")["best"] == [assignment.case.trial.right.method.name]
