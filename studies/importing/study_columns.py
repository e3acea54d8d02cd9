"""What the columns of a department's own table mean, by their usual names."""

import re


def _patients(*names: str) -> tuple[str, ...]:
    return tuple(f"{whose}{name}" for whose in ("patient ", "patients ", "pt ", "pat ", "") for name in names)


COLUMN_NAMES = {
    "image": (
        "image", "image path", "image file", "image filename", "image name", "path to image", "dicom", "dicom path",
        "dicom file", "path", "file", "file name", "file path", "img", "img path", "images", "image id", "image index",
    ),
    "report": ("report", "report text", "radiology report", "text", "result text"),
    "report file": ("report file", "report path", "report url"),
    "findings": ("findings", "section findings"),
    "impression": ("impression", "impressions", "conclusion", "section impression"),
    "addendum": ("addendum", "addendum text", "addenda"),
    "status": ("report status", "result status", "rpt status", "status", "report state", "report type"),
    "report date": (
        "report date", "report datetime", "report time", "result date", "signed", "signed date", "signed at",
        "finalized", "finalised", "verified", "verified date",
    ),
    "patient": (
        "patient id", "subject id", "mrn", "medical record number", "pid", "pat id", "pt id", "patient number",
        "patient no", *_patients("mrn", "mr", "mr no", "mrn no", "med rec", "med rec no", "medical record no"),
        "medical record", "hospital number", "hospital no", "hosp no", "chart number", "chart no", "patient", "subject",
    ),
    "issuer": ("issuer of patient id", "issuer", "assigning authority"),
    "accession number": (
        "accession number", "accession", "accession no", "accession nr", "accession num", "accession id", "acc no",
        "acc", "acc num", "acc number", "acc nbr", "accession nbr",
    ),
    "study UID": ("study instance uid", "study uid"),
    "study": ("study", "study id", "study key", "exam", "exam id", "case", "case id", "uid"),
    "name": (*_patients("name", "full name"), "patient", "pt"),
    "last name": _patients("last name", "surname", "family name"),
    "first name": _patients("first name", "given name", "given names", "forename", "forenames"),
    "birth date": _patients("birth date", "date of birth", "dob", "birthday", "born", "birth dt"),
    "date": (
        "study date", "exam date", "examination date", "date of exam", "date of study", "date of service", "dos",
        "service date", "date", "study datetime", "exam datetime", "exam dt",
    ),
    "time": ("study time", "exam time"),
    "ingestion date": ("admittime",),
    "age": ("age", "patient age", "age years", "anchor age"),
    "year of that age": ("anchor year",),
    "sex": _patients("sex", "gender"),
    "race": ("race", "ethnicity", "ethnic group"),
    "insurance": ("insurance", "insurance type", "payer"),
    "clinical notes": (
        "clinical notes", "notes", "note", "indication", "clinical history", "history", "reason for exam",
        "clinical information",
    ),
    "view": ("view", "view position", "projection"),
    "split": ("split", "subset", "partition"),
}  # fmt: skip
REPORT_COLUMNS = frozenset({"report", "report file", "findings", "impression", "addendum"})

SAFE_COLUMNS = (
    "ward", "unit", "department", "service", "specialty", "site", "setting", "patient class", "patient type",
    "ingestion type", "ingestion location", "discharge location", "priority", "portable", "position", "modality",
    "scanner", "manufacturer", "model", "ethnicity", "ethnic group", "language", "marital status", "smoker", "smoking",
    "smoking status", "bmi", "weight", "height", "age group", "cohort", "group", "kind", "category", "label",
    "diagnosis", "icd", "icd 10", "icd code", "outcome",
)  # fmt: skip
"""Beside those with a meaning, only these are kept unasked. No list of unsafe names could be complete."""

NAMES_SOMEBODY = re.compile(
    r"^(?!(exam|proc|study|test|order |protocol|file|dep)).*name|attending|resident|ordering|referr|physician|"
    r"doctor|radiologist|provider|author|tech|nurse|consultant|registrar|fellow|surgeon|clinician|radiographer|"
    r"operator|reader|reporter|signer|request[eo]r|contact|spouse|guardian|guarantor|patient$|arzt|nom\b|nombre|"
    r"kin\b|\bmd\b|\bgp\b|\bdr\b|by\b",
    re.IGNORECASE,
)
