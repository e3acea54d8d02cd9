import pytest

from errors import known_cause
from storage.files import written_whole


@pytest.mark.parametrize("destination", ["notes.txt/model", "notes.txt/deeper/model"])
def test_a_destination_that_cannot_be_written_is_named(tmp_path, destination):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OSError) as failure, written_whole(tmp_path / destination):
        pass
    assert known_cause(failure.value).startswith(f"Cannot use {tmp_path / 'notes.txt'}")
