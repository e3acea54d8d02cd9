"""Files sent through the browser. They wait in the file store, where any worker finds them."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile

from accounts.models import User
from errors import UserError
from storage.files import written_whole
from storage.store_lock import storing
from studies.importing.sources import incoming_folder


def store_upload(files: Sequence[UploadedFile], user: User) -> str:
    """Returns the token under which this user, and nobody else, finds them again."""
    names = [Path(file.name or "").name for file in files]
    if len(set(names)) < len(names):
        raise UserError("Two of the files have the same name. Upload their folder as a zip.")
    token = uuid.uuid4().hex
    with storing(), written_whole(_folder(token, user)) as folder:
        folder.mkdir(mode=0o700)
        for name, file in zip(names, files, strict=True):
            with (folder / name).open("wb") as copy:
                copy.writelines(file.chunks())
    return token


def uploaded_source(token: str, user: User) -> Path:
    """The file, or the folder of several."""
    if not (token.isalnum() and (folder := _folder(token, user)).is_dir()):
        raise UserError("That upload is no longer there: an import, an erasure or a week has passed. Upload it again.")
    files = list(folder.iterdir())
    return files[0] if len(files) == 1 else folder


def _folder(token: str, user: User) -> Path:
    return incoming_folder() / f"upload-{user.pk}-{token}"
