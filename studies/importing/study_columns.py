"""What the columns of a department's own table mean, by their usual names."""

import re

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
    "status": ("report status", "result status", "status"),
    "report date": (
        "report date", "report datetime", "report time", "result date", "signed", "signed date", "signed at",
        "finalized", "finalised", "verified", "verified date",
    ),
    "patient": (
        "patient id", "subject id", "mrn", "medical record number", "pid", "pat id", "patient mrn", "patient number",
        "mr", "mr no", "med rec", "med rec no", "hospital number", "patient", "subject",
    ),
    "issuer": ("issuer of patient id", "issuer", "assigning authority"),
    "accession number": (
        "accession number", "accession", "accession no", "accession nr", "accession num", "accession id", "acc no",
        "acc",
    ),
    "study UID": ("study instance uid", "study uid"),
    "study": ("study", "study id", "study key", "exam", "exam id", "case", "case id", "uid"),
    "name": ("patient name", "patients name", "pt name", "name", "full name", "patient", "pt"),
    "last name": ("last name", "surname", "family name"),
    "first name": ("first name", "given name"),
    "birth date": ("birth date", "date of birth", "dob", "patient birth date"),
    "date": ("study date", "exam date", "examination date", "date", "study datetime"),
    "time": ("study time", "exam time"),
    "admission date": ("admittime",),
    "age": ("age", "patient age", "age years", "anchor age"),
    "year of that age": ("anchor year",),
    "sex": ("sex", "gender", "patient sex", "patient gender"),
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
    "admission type", "admission location", "discharge location", "priority", "portable", "position", "modality",
    "scanner", "manufacturer", "model", "ethnicity", "ethnic group", "language", "marital status", "smoker", "smoking",
    "smoking status", "bmi", "weight", "height", "age group", "cohort", "group", "kind", "category", "label",
    "diagnosis", "icd", "icd 10", "icd code", "outcome",
)  # fmt: skip
"""Beside those with a meaning, only these are kept unasked. No list of unsafe names could be complete."""

NAMES_SOMEBODY = re.compile(
    r"name|attending|resident|ordering|referr|physician|doctor|radiologist|provider|author|tech|nurse|kin\b|\bmd\b|by\b",
    re.IGNORECASE,
)
