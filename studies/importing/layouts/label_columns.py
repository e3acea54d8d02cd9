"""The CheXpert labeler's output, as CheXpert and MIMIC-CXR publish it."""

from errors import UserError
from studies.findings import Label
from studies.labels.finding_names import finding_called
from studies.tables.reading import Row, Table

CODES = {"1": Label.PRESENT, "0": Label.ABSENT, "-1": Label.UNCERTAIN}


def finding_columns(table: Table) -> dict[str, str]:
    return {column: finding for column in table.columns if (finding := finding_called(column))}


def labels_in(row: Row, columns: dict[str, str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for column, finding in columns.items():
        if code := row[column].replace(",", ".").removesuffix(".0"):
            if code not in CODES:
                raise UserError(f"Its label in the column “{column}” is not 1, 0, -1 or blank.")
            labels[finding] = CODES[code]
    return labels
