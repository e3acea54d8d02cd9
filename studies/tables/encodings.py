"""Bytes as text, for tables and report files alike."""

import math
import re

from charset_normalizer import CharsetMatch, from_bytes

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""What editors and spreadsheets save. Offered every code page, the library reads a short text's é or ° as another's."""


def decoded(content: bytes) -> CharsetMatch | None:
    """Its `str` is the text, and its `encoding` reads more of the same file. None where no encoding fits."""
    # No threshold: a table is mostly digits and punctuation, which the library counts as noise.
    fitting = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The library ranks by looks, and Ã— may look as good as ×. Reports and tables are mostly plain letters and digits.
    return max(fitting, key=lambda match: _plain_share(str(match)), default=None)


def _plain_share(text: str) -> float:
    return len(re.findall("[ -~\n]", text)) / max(len(text), 1)
