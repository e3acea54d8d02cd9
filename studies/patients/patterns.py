"""What identifies a person by its form alone, whoever's it is: dates, long numbers, telephones and addresses."""

import re

NOT_MEASURED = r"(?! ?(?i:[cm]m|ml|cc|mg|kg|%|x ?\d|ribs?\b|ppd))"

_MONTH = (
    r"(?:jan(?:uary?|vier|uari)?|feb(?:ruary?|ruari|rero|braio)?|f[ée]v(?:rier)?|mar(?:ch|s|zo|ço)?|m(?:ä|ae)rz|maart|"
    r"apr(?:il|ile)?|a[vb]ril|ma[yi]o?|mei|maggio|jun(?:e|i|io|ho)?|juin|giugno|jul(?:y|i|io|ho)?|juillet|luglio|"
    r"aug(?:ust|ustus)?|ao[uû]t|agosto|sept?(?:ember|embre|iembre)?|settembre|o[ck]t(?:ober|obre|ubre)?|ottobre|"
    r"nov(?:ember|embre|iembre)?|de[cz](?:ember)?|d[éi]c(?:embre|iembre)|enero|gennaio)(?![^\W\d])"
)
_DAY, _MONTH_NUMBER, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:19|20)\d\d"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|er)?"
_ANY_YEAR = rf"(?:{_YEAR}|'?\d\d(?![:\d]))"
_DATES = (
    rf"{_YEAR}(?P<mark>[/.-]){_MONTH_NUMBER}(?P=mark){_DAY}(?:T[\d:]+Z?)?",
    # "Ribs 8/9/10" and "T10-11-12" are no dates.
    rf"(?<!ribs )(?<!rib ){_DAY}(?P<sign>[/.-]) ?{_DAY}(?P=sign) ?{_ANY_YEAR}",
    rf"{_MONTH_NUMBER}[/.]{_YEAR}",
    rf"(?:{_ORDINAL}\.?(?:\s+(?:of|de)\s+|[\s/-]*))?{_MONTH}\.?(?:,?\s+(?:of\s+|de\s+)?|[/-]?){_YEAR}",
    rf"{_ORDINAL}\.?[\s/-]?{_MONTH}[\s/-]?{_ANY_YEAR}",
    rf"{_MONTH}\.?[\s/-]+{_ORDINAL}(?:(?:,\s*|[\s/-]+){_ANY_YEAR})?",
    # "Rib 4 may be broken" is none either.
    rf"{_ORDINAL}\.?[\s-](?:of\s)?(?:(?!may){_MONTH}|(?-i:May))",
    rf"{_YEAR}[\s/-]{_MONTH}[\s/-]{_DAY}",
)
_TELEPHONES = (
    r"\+\d{1,3}(?:[ .-]?\(\d{1,4}\) ?\d{0,8})?(?:[ .-]\d{1,8}){1,6}",
    r"(?:1-)?(?:\(\d{1,5}\) ?|\d{2,5}[ ./-])\d{3,4}[ .-]\d{3,6}",
    r"\d{3}-\d\d-\d{4}|\d{3}[.-]\d{4}|x\d{4}",
    r"0\d(?:[ .]\d\d){4}|0\d{2,4}[ /-]\d{5,8}",
)
_LABELS = (
    r"mrn|mr ?#|medical record(?: number| no)?|(?:patient|pat|pt)\.? ?id|acc(?:ession|ount|t)?(?: number| no| nr)?|csn|"
    r"(?:nhs|hospital|unit|record|case)(?: number| no| nr| ?#)|ssn|tel(?:ephone)?|phone|fax|pager|beeper|bleep|ext|"
    r"extension(?= \d{3})|mobile|dob|d\.o\.b"
)

IMPERSONAL = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<![\w/])(?<!\d[.-])(?P<value>{'|'.join(_DATES)})(?![\w/]|[.-]\d){NOT_MEASURED}",
        rf"\b(?:on|from|since|dated|of|to)\s(?P<value>(?![1-4]/[2-6]\b){_DAY}/{_DAY})(?![\w/]){NOT_MEASURED}",
        r"(?<![\w.])(?P<value>[012](?:\.\d+){4,}|(?:[a-z]{1,5}-|\d{1,4}-){0,2}\w{0,20}?\d{5}\w*(?:[-/]\d+)*)",
        rf"(?<![\w.])(?P<value>{'|'.join(_TELEPHONES)})(?!\w){NOT_MEASURED}",
        rf"\b(?:{_LABELS})(?![a-z])\.?[ \t:#]{{0,12}}(?P<value>[a-z]{{0,5}}-?\d\w*(?:[./-]\d+)*)(?!\w){NOT_MEASURED}",
        r"(?<![\w.+-])(?P<value>[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://\S+)",
        r"(?<!\w)(?P<value>\d{1,5} (?-i:[A-Z][a-z]+ ){1,3}(?:street|road|avenue|lane|drive|boulevard|st|rd|ave))\b",
    )
]
