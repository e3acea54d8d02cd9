import pytest
from django.core.management import call_command

from studies.datasets import pseudonyms


@pytest.fixture
def empty_home(settings, tmp_path):
    """Call it to go on in a home where nothing has been saved."""

    def move_in():
        call_command("flush", interactive=False, verbosity=0)
        settings.OVERREAD_HOME, settings.FILE_STORE = tmp_path / "home", tmp_path / "home" / "files"
        settings.OVERREAD_HOME.mkdir()
        pseudonyms._generated_key.cache_clear()

    yield move_in
    pseudonyms._generated_key.cache_clear()
