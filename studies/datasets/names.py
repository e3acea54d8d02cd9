"""The ways in which tables and folders name a study, reduced to one."""

import re
import unicodedata

FILE_ENDINGS = re.compile(r"(\.(dcm|dicom|png|jpe?g|jp2|tiff?|bmp|webp|txt|xml))+$", re.IGNORECASE)
SCIENTIFIC = re.compile(r"\d(?:[.,](?P<digits>\d+))?[eE]\+(?P<power>\d{1,2})")
DICOM_UID = re.compile(r"[012](\.\d+){4,}")

# Each public collection's names: the study's key, and the patient's where the name holds it.
PUBLIC_NAMES = (
    re.compile(r"(?:^|/)(?P<study>(?P<patient>patient\d+)/study\d+)(?:/|$)"),  # CheXpert
    re.compile(r"(?:^|/)(?=0*(?P<patient>\d+)_)(?P<study>\d{8}_\d{3})$"),  # NIH ChestX-ray14
    re.compile(r"(?:^|/)(?:p(?P<patient>\d{8})/)?s(?P<study>5\d{7})(?:/|$)"),  # MIMIC-CXR
    re.compile(r"(?:^|/)(?:cxr)?(?P<study>\d+)_(?:1_)?im-\d"),  # Open-i's images
    re.compile(r"^cxr(?P<study>\d+)$"),  # Open-i's reports
    re.compile(r"(?:^|/)(?P<study>[0-9a-f]{32})$"),  # VinDr-CXR
)


def plain_id(text: str) -> str:
    """Undoes what spreadsheets and pandas do to a whole number: `1,001`, `1001.0`, `1.001E+03`."""
    text = unicodedata.normalize("NFKC", text).strip()
    if re.fullmatch(r"[1-9]\d{0,2}([,. ])\d{3}(\1\d{3})*", text):
        return re.sub(r"\D", "", text)
    if (number := SCIENTIFIC.fullmatch(text)) and len(digits := number["digits"] or "") >= (
        power := int(number["power"])
    ):
        return text if digits[power:].strip("0") else text[0] + digits[:power]
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def bare_name(name: str) -> str:
    """Without what differs between copies: the file's ending, the kind of slash, and a number's format."""
    name = name.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    return plain_id(FILE_ENDINGS.sub("", name))


def public_keys(name: str) -> tuple[str, str] | None:
    """The keys of study and patient (or ""), where the name is one of a public collection."""
    # CheXlocalize and ReXrank write CheXpert's and MIMIC's paths with underscores.
    name = re.sub(r"^(patient\d+)_(study\d+)(?:_|$)", r"\1/\2/", bare_name(name).lower())
    name = re.sub(r"^(p\d{8})_(?=s5\d{7}$)", r"\1/", name)
    for pattern in PUBLIC_NAMES:
        if match := pattern.search(name):
            return match["study"], match.groupdict().get("patient") or ""
    return None


def path_endings(name: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = bare_name(name).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts)) if parts[start]]
