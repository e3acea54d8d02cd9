"""An archive in pieces, so that a download begins at once however much it holds."""

import io
import zipfile
from collections.abc import Iterable, Iterator


def zip_pieces(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.BytesIO):
    """Cannot tell its position, so zipfile never goes back to what was drained."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content
