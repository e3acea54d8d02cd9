import pytest
from django.test import Client

from tests.factories import make_dataset
from tests.reporting.review.drafts import clinicians


@pytest.fixture
def dataset(db):
    return make_dataset()


def signed_in(name):
    client = Client()
    (client.user,) = clinicians(name)
    client.force_login(client.user)
    return client


@pytest.fixture
def ada(db):
    return signed_in("ada")


@pytest.fixture
def bo(db):
    return signed_in("bo")
