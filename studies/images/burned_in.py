"""Whether an image has text in its pixels that could identify someone.

What a radiographer puts there on purpose passes: side and position markers, exposure values, and their initials.
"""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
from pydicom.dataset import Dataset

from studies.images.dicom_pixels import stored_values
from studies.images.ocr import TextLine, read_lines
from studies.images.radiograph import Radiograph, from_numbers

MARKER_WORDS = """
    L R LT IT RT LEFT RIGHT RE LINKS RECHTS G D GAUCHE DROITE DROIT IZQ DER IZQUIERDA DERECHA ESQ DIR ESQUERDO DIREITO
    DX SX DEX SINISTRA DESTRA LEWA PRAWA SAG
    AP PA LAT LL RL LAO RAO LPO RPO LATERAL FRONTAL OBLIQUE LORDOTIC APICAL DECUB DECUBITUS CROSS TABLE XTABLE
    CHEST CXR THORAX TORAX TORACE VIEW SIDE UP DOWN OF AT IN ON NO GRID POST PRE OP REPEAT TECH RADIOGRAPHER MTRA
    PORT PORTABLE MOBILE BEDSIDE BED CHAIR TROLLEY STRETCHER WHEELCHAIR ICU ITU RESUS
    UPRIGHT ERECT SEMI SUPINE PRONE SITTING SEATED SAT STANDING RECUMBENT HOB INSP EXP INSPIRATION EXPIRATION RED DOT
    LIEGEND STEHEND SITZEND HALBSITZEND IM LIEGEN STEHEN SITZEN BETT BETTAUFNAHME SEITLICH STAAND LIGGEND ZITTEND
    FACE PROFIL DEBOUT COUCHE ASSIS AU LIT PERFIL PORTATIL DECUBITO SUPINO SENTADO BIPEDESTACION LEITO
    LATERALE SEDUTO LETTO ORTOSTATISMO KV KVP MAS
"""
MARKERS = frozenset(MARKER_WORDS.split())  # IT is how "lt" is read.
LONG_MARKERS = [marker for marker in MARKERS if len(marker) > 5]
NUMBER = r"[-+]?\d{1,5}(?:[.,]\d{1,3})?(?!\d)"
UNIT = r"(?:KVP?|MAS?|MS(?:EC)?|SEC|[CM]M|[DCMUΜ]?GY\W?(?:C?M2)?|DEG(?:REES)?|HRS?|%|°)"
QUANTITY = r"(?:KVP?|MAS?|MS|EI_?T?|EXI|DI|S|REX|LGM|SID|FFD|DAP|DOSE|TIME|EXP(?:OSURE)?(?:[ ]?INDEX)?|W[WLC]?|ZOOM)"
EXPOSURE = re.compile(
    rf"""(?<!\d){NUMBER}[ ]?{UNIT}(?![A-Z]|[ ]?[:=])             # 110 kVp
    | (?<![A-Z]){QUANTITY}[ :=#]{{0,3}}{NUMBER}(?:[ ]?{UNIT})?   # SID: 180 cm
    | \b[LC][ ]?[:=][ ]?{NUMBER}                                 # L: 2048, the level of a window
    | (?<!\d)[0-2]?\d(?::[0-5]\d){{1,2}}(?:[ ]?[AP]M)?           # 14:35; de-identification keeps times as well
    """,
    re.VERBOSE,
)
DATE = re.compile(r"\d{1,4} ?([/.-]) ?(?:\d\d?|[A-Z]{3}) ?\1 ?\d{2,4}")
IDENTIFYING_LABELS = frozenset({"ID", "PID", "MRN", "DOB", "ACC", "NHS", "DR", "MR", "MRS", "GEB"})
SIDE_WITH_INITIALS = re.compile(r"[LR]T?[^AEIOUY]{2,3}|[^AEIOUY]{2,3}[LR]T?")
SURE = 0.9
"""Wires, clips and lead markers are read as short words too, but seldom with this confidence."""


def has_burned_in_text(image: Radiograph, dataset: Dataset | None = None) -> bool:
    """`dataset` is what the image was decoded from, if it is DICOM."""
    names = [str(dataset.get(keyword) or "") for keyword in ("PatientName", "PatientID")] if dataset else []
    return is_identifying(read_lines(revealed(image, dataset)), names)


def revealed(image: Radiograph, dataset: Dataset | None) -> np.ndarray:
    """8 bits that show what the file keeps, and a shutter or a window may hide."""
    if dataset and "ShutterShape" in dataset:
        image = from_numbers(stored_values(dataset))
    # Half of each, since one very bright pixel dims the whole of the full range.
    full_range = replace(image, window=(float(image.values.min()), float(image.values.max())))
    return np.rint((image.brightness_table() + full_range.brightness_table()) * 127.5).astype(np.uint8)[image.values]


def is_identifying(lines: Iterable[TextLine], names: Collection[str] = ()) -> bool:
    """`names` are the patient's, where known: a short one would pass as a radiographer's initials."""
    known = {part for name in names for part in _parts(_folded(name)) if len(part) > 2}
    return any(_identifies(line, known) for line in lines)


def _identifies(line: TextLine, known: set[str]) -> bool:
    text = _folded(line.text)
    if (DATE.search(text) and line.confidence >= SURE) or known.intersection(_parts(text)) - MARKERS:
        return True
    rest = [part for part in _parts(EXPOSURE.sub(" ", text)) if not _is_marker(part)]
    if line.confidence < SURE:
        return len("".join(rest)) >= 8
    words = [part for part in rest if part.isalpha() and len(part) > 1]
    digits = sum(len(part) for part in rest if part.isdigit())
    is_labelled = len(rest) > 1 and rest[0] in IDENTIFYING_LABELS
    is_short_name = any(word.istitle() and len(word) == 3 and _folded(word) in words for word in _parts(line.text))
    return is_labelled or is_short_name or digits > 4 or len(words) > 1 or not all(map(_may_be_initials, words))


def _is_marker(word: str) -> bool:
    """Reading loses spaces and mistakes a letter now and then."""
    if word in MARKERS or difflib.get_close_matches(word, LONG_MARKERS, 1, 0.85):
        return True
    joints = [(word[:at], word[at:]) for at in range(1, len(word)) if max(at, len(word) - at) > 3]
    return any(first in MARKERS and _is_marker(second) and len(word) > 5 for first, second in joints)


def _may_be_initials(word: str) -> bool:
    is_alphabetic = all(unicodedata.category(letter) == "Lu" for letter in word)  # Two characters make a Chinese name.
    return is_alphabetic and (len(word) <= 3 or bool(SIDE_WITH_INITIALS.fullmatch(word)))


def _folded(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text).upper() if not unicodedata.combining(c))


def _parts(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", text)
