import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.db.models import F
from kombu import Connection

from errors import UserError
from jobs import broker, lifecycle
from jobs.celery import app
from jobs.models import Routine
from jobs.schedule import Beat
from tests.jobs import job_kinds as kinds

pytestmark = pytest.mark.django_db


def take_due_turns(beat):
    while beat.tick() <= 0:
        pass


def let_pass(seconds):
    Routine.objects.update(last_run=F("last_run") - timedelta(seconds=seconds))


def test_a_routine_runs_at_once_and_then_once_an_interval_however_often_beat_starts():
    turns = []
    for seconds, expected in ((0, 1), (0, 1), (3000, 1), (601, 2), (0, 2), (36_000, 3), (0, 3)):
        let_pass(seconds)
        take_due_turns(Beat({lambda: turns.append(None): 3600}, app=app))
        assert len(turns) == expected


def test_a_second_scheduler_repeats_no_turn_and_shows_that_it_is_alive(tmp_path):
    turns = []
    intervals = {lambda: turns.append(None): 3600}
    for beat in [Beat(intervals, app=app), Beat(intervals, tmp_path / "alive", app=app)]:
        take_due_turns(beat)
    assert len(turns) == 1
    assert (tmp_path / "alive").exists()


def test_a_failing_routine_stops_no_other_and_its_reason_is_kept_until_it_works():
    turns, broken = [], [True]

    def ask():
        if broken:
            raise UserError("The PACS is away.")

    intervals = {ask: 60, lambda: turns.append(None): 60}
    take_due_turns(Beat(intervals, app=app))
    assert (len(turns), Routine.objects.get(name="ask").error) == (1, "The PACS is away.")
    broken.clear()
    let_pass(61)
    take_due_turns(Beat(intervals, app=app))
    assert not Routine.objects.exclude(error="").exists()


def test_recurring_work_does_not_pile_up():
    plan = kinds.square.plan("Square", number=2)
    first = lifecycle.create_unless_active(plan)
    assert lifecycle.create_unless_active(plan) == first
    lifecycle.succeed(lifecycle.claim(first.pk), {})
    assert lifecycle.create_unless_active(plan) != first


def test_the_embedded_broker_forgets_delivered_messages_and_no_others(settings, tmp_path):
    settings.BROKER_URL = f"{broker.EMBEDDED}{tmp_path / 'broker.sqlite3'}"
    with Connection(settings.BROKER_URL) as connection, connection.SimpleQueue("cpu") as queue:
        queue.put("delivered")
        queue.put("waiting")
        queue.get_nowait().ack()
        broker.forget_delivered_messages()
        with closing(sqlite3.connect(tmp_path / "broker.sqlite3")) as database:
            assert database.execute("SELECT count(*) FROM kombu_message").fetchone() == (1,)
        assert queue.get_nowait().payload == "waiting"
