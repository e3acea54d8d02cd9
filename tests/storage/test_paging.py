from datetime import UTC, datetime, timedelta

import pytest
from django.test import RequestFactory

from accounts.models import User
from storage.paging import page_of, page_of_list, tally


def at(page=""):
    return RequestFactory().get("/", {"page": page})


@pytest.fixture
def users(db):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    User.objects.bulk_create(
        User(username=f"u{n * 7 % 23}", is_clinician=n % 3 == 0, date_joined=start + timedelta(microseconds=n % 5))
        for n in range(23)
    )
    return User.objects.all()


@pytest.mark.parametrize("order", [["-pk"], ["username"], ["-is_clinician", "date_joined"], ["-date_joined"]])
def test_pages_hold_every_row_once_in_order_and_lead_back_the_same_way(users, order):
    rows = users.order_by(*order)
    pages = [page_of(at(), rows, 4)]
    while pages[-1].next:
        pages.append(page_of(at(pages[-1].next), rows, 4))

    ties = "-pk" if order[-1].startswith("-") else "pk"
    assert [row for page in pages for row in page] == list(users.order_by(*order, ties))
    assert not pages[0].previous
    assert [page_of(at(page.previous), rows, 4) for page in pages[1:]] == pages[:-1]


def test_rows_that_come_and_go_do_not_shift_the_next_page(users):
    newest_first = users.order_by("-pk")
    first, expected = page_of(at(), newest_first, 4), list(newest_first[4:8])
    User.objects.create(username="newcomer")
    users.filter(pk__in=[row.pk for row in first.rows[1:]]).delete()

    assert page_of(at(first.next), newest_first, 4).rows == expected


def test_a_link_that_is_damaged_foreign_or_past_the_end_gives_the_first_page(users):
    first = page_of(at(), users, 20)
    foreign = page_of(at(), users.order_by("username"), 4).next
    for link in ("2", first.next[:-1], "é:\0", foreign):
        assert page_of(at(link), users, 20) == first

    users.exclude(pk__in=[row.pk for row in first]).delete()
    assert page_of(at(first.next), users, 20).rows == first.rows


def test_a_tally_stops_counting(users):
    assert [str(tally(users, most)) for most in (22, 23)] == ["over 22", "23"]


def test_a_list_is_paged_by_number():
    pages = [page_of_list(at(number), "abcde", 2) for number in ("1", "2", "3", "4", "x")]
    assert [(page.previous, "".join(page), page.next) for page in pages] == [
        ("", "ab", "2"),
        ("1", "cd", "3"),
        ("2", "e", ""),
        ("", "ab", "2"),
        ("", "ab", "2"),
    ]
