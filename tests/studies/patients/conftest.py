import pytest

from tests.studies.patients.hospital import Hospital


@pytest.fixture
def hospital(command, tmp_path):
    return Hospital(command, tmp_path)
