"""Files sent through the browser. They wait in the file store, where any worker finds them."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from accounts.models import User
from errors import UserError
from storage.files import written_whole
from storage.store_lock import storing
from studies.importing.sources import incoming_folder, source_under_roots
from usecases.forms import LaunchForm, SeveralFilesField
from usecases.requests import Request


class SourceForm(LaunchForm):
    """Takes a path under the import roots, or an upload. An upload comes back to this form, to be previewed."""

    path = forms.CharField(label="Path on the server", required=False)
    sent = SeveralFilesField(
        label="Upload",
        required=False,
        help_text="A table, an archive or up to 100 files. The button sends them, and shows how they are read.",
    )
    upload = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        roots = ", ".join(map(str, settings.IMPORT_ROOTS))
        self.fields["path"].help_text = (
            f"Under {roots}." if roots else "Closed until the operator names folders in OVERREAD_IMPORT_ROOTS."
        )
        self.fields["path"].disabled = not roots

    def request(self, **values: Any) -> Request:
        path, upload = self.cleaned_data["path"], self.cleaned_data["upload"]
        if not (path or upload):
            raise UserError("Give a path on the server, or choose a file to upload.")
        source = source_under_roots(path) if path else uploaded_source(upload, self.user)
        return super().request(source=str(source), confined=True)

    def preview(self) -> dict[str, Any]:
        return super().preview() if self.cleaned_data["path"] or self.cleaned_data["upload"] else {}

    def launch(self) -> str:
        if not self.cleaned_data["sent"]:
            return super().launch()
        chosen = {name: self[name].value() for name in self.fields.keys() - {"path", "sent"}}
        chosen["upload"] = store_upload(self.cleaned_data["sent"], self.user)
        self.confirmation = f"Uploaded. Check on the right how it is read, then press {self.page.button} again."
        return reverse("admin:launch", args=[self.page.slug], query={name: one for name, one in chosen.items() if one})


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
