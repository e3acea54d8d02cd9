import pytest

from tests.factories import make_user
from tests.hospital import SINCE, xray


@pytest.fixture
def clinician(db):
    return make_user("jnunez", is_clinician=True, first_name="José", last_name="Núñez")


@pytest.fixture
def clinic(command, pacs):
    """Three studies, pulled for clinical use."""
    pacs.objects += [xray(1), xray(1, "LL"), xray(2), xray(3)]
    command("pull_studies", "--dataset", "clinic", "--clinical", *SINCE)
