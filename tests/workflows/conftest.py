import pytest

from tests.workflows.department import make_department


@pytest.fixture
def department(command, pacs):
    return make_department(command, pacs)
