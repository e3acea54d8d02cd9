import pytest
from django.core.exceptions import ImproperlyConfigured

from webapp.environment import Environment


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (lambda env: env.str("X", ""), "$2b$secret", "$2b$secret"),
        (lambda env: env.float("X", 1), "1e3", 1000),
        (lambda env: env.int("X", 4), "", 4),
        (lambda env: env.bool("X", False), "On", True),
        (lambda env: env.list("X", default=[]), "a,b", ["a", "b"]),
    ],
)
def test_a_variable_means_what_it_says(monkeypatch, read, text, expected):
    monkeypatch.setenv("X", text)
    assert read(Environment()) == expected


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (lambda env: env.bool("X", False), "ture", "X is 'ture'. Set it to on or off."),
        (lambda env: env.float("X", 1), "2 TB", "X is '2 TB'. Set it to a number."),
        (lambda env: env.time_zone("X"), "Oslo", "X is 'Oslo'. Set it to a time zone such as Europe/Oslo."),
        (
            lambda env: env.address("X", "redis"),
            ":secret@host",
            "X must start with redis://. Mend it, or leave it empty.",
        ),
    ],
)
def test_a_value_that_makes_no_sense_is_refused_by_name(monkeypatch, read, text, message):
    monkeypatch.setenv("X", text)
    with pytest.raises(ImproperlyConfigured) as refusal:
        read(Environment())
    assert str(refusal.value) == message
