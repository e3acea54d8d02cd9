import pytest

from errors import UserError
from jobs.inline import run_inline
from jobs.models import Job
from tests.jobs import job_kinds as kinds

pytestmark = pytest.mark.django_db
PLAN = kinds.sum_of_squares.plan("Sum", numbers=[2, 3])


@pytest.fixture(autouse=True)
def forget_calls():
    kinds.calls.clear()
    kinds.broken.clear()


def test_each_stage_runs_once_and_hands_up_its_result_and_notes():
    result = run_inline(PLAN)
    assert result["square"] == 169
    assert kinds.calls == [2, 3, 13]
    assert result["notes"] == ["Squared 2.", "Squared 3.", "Squared 13."]


def test_a_failed_stage_fails_the_job_with_its_reason_and_a_second_run_repeats_only_that_stage():
    kinds.broken.add(3)
    with pytest.raises(UserError, match="3 is broken"):
        run_inline(PLAN)
    kinds.broken.clear()
    assert run_inline(PLAN)["square"] == 169
    assert kinds.calls == [2, 3, 3, 13]


def test_an_unexpected_error_is_one_line_with_its_traceback_in_the_log():
    with pytest.raises(UserError, match=r"^ZeroDivisionError: division by zero"):
        run_inline(kinds.divide.plan("Divide", by=0))
    assert "Traceback" in Job.objects.get().log.get().text
