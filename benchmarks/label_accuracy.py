"""The rule labeler against the MeSH codes of Open-i's coders. As in training, a hedge states a finding.

python -m benchmarks.label_accuracy indiana_reports.csv [--part held-out|read]
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evaluation.estimates import wilson_interval
from studies.labelers.rules import read_report
from studies.reports.sentences import sentence_spans
from studies.tables.reading import Row, read_table

CODES = {
    "no_finding": r"normal$",
    "enlarged_cardiomediastinum": r"mediastinum/(?!lymph).*(prominent|enlarged)",
    "cardiomegaly": r"cardiomegaly|cardiac shadow/.*(enlarged|borderline)",
    "lung_opacity": r"opacity|airspace disease|infiltrate|density|markings/.*interstitial|lung diseases, interstitial"
    r"|lung/.*interstitial",
    "lung_lesion": r"nodule|mass",
    "edema": r"pulmonary (edema|congestion)|heart failure",
    "consolidation": r"consolidation",
    "pneumonia": r"pneumonia",
    "atelectasis": r"pulmonary atelectasis",
    "pneumothorax": r"(hydro|hemo)?pneumothorax",
    "pleural_effusion": r"pleural effusion",
    "pleural_other": r"thickening/pleura",
    "fracture": r"fractures, bone",
    "support_devices": r"catheters, indwelling|tube, inserted|(implanted )?medical device|stents",
    "free_air": r"pneumoperitoneum",
    "mediastinal_shift": r"shift/(?!trachea)",
    "emphysema": r"(pulmonary |bullous )?emphysema",
    "fibrosis": r"(pulmonary )?fibrosis",
    "hernia": r"hernia",
    "tuberculosis": r"tuberculosis",
}
"""Each is matched at the start of a code. No code stands for pneumomediastinum, a misplaced device or a dissection."""


@dataclass
class Counts:
    coded: int = 0
    stated: int = 0
    present: int = 0
    coded_and_stated: int = 0
    coded_and_present: int = 0


def report_text(row: Row) -> str:
    return "\n".join(f"{section.upper()}: {row[section]}" for section in ("indication", "findings", "impression"))


def rows_of(table: Path, part: str = "") -> Iterator[Row]:
    """Those with text. The uids that end in 4 or 9 are held out: nobody who writes rules should read them."""
    for row in read_table(table):
        if (row["findings"] or row["impression"]) and part in ("", "held-out" if int(row["uid"]) % 5 == 4 else "read"):
            yield row


def agreement_with_mesh(table: Path, part: str = "") -> dict[str, Counts]:
    counts = {finding: Counts() for finding in CODES}
    for row in rows_of(table, part):
        labels, codes = read_report(report_text(row)).labels, [code.strip().lower() for code in row["MeSH"].split(";")]
        for finding, pattern in CODES.items():
            coded, label = any(re.match(pattern, code) for code in codes), labels.get(finding)
            counts[finding].coded += coded
            counts[finding].stated += label in ("present", "uncertain")
            counts[finding].present += label == "present"
            counts[finding].coded_and_stated += coded and label in ("present", "uncertain")
            counts[finding].coded_and_present += coded and label == "present"
    return counts


def taken_as_foreign(table: Path, part: str = "") -> tuple[int, int]:
    """Of the reports and of each distinct sentence as a report of its own: how many are left unread, of how many."""
    texts = set()
    for row in rows_of(table, part):
        sections = row["findings"], row["impression"]
        texts |= {report_text(row), *(text[start:end] for text in sections for start, end in sentence_spans(text))}
    return sum(bool(read_report(text).unread) for text in texts), len(texts)


def share(part: int, whole: int) -> str:
    if not whole:
        return "–"
    rate = wilson_interval(part, whole)
    return f"{part}/{whole}, {100 * rate.value:.0f}% [{100 * rate.low:.0f}, {100 * rate.high:.0f}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--part", choices=("held-out", "read"), default="")
    parser.add_argument("--held-out", dest="part", action="store_const", const="held-out")
    options = parser.parse_args()
    print("finding | recall | precision | recall without hedges | precision without hedges")
    for finding, each in agreement_with_mesh(options.table, options.part).items():
        stated = share(each.coded_and_stated, each.coded), share(each.coded_and_stated, each.stated)
        present = share(each.coded_and_present, each.coded), share(each.coded_and_present, each.present)
        print(finding, *stated, *present, sep=" | ")
    print(
        "Taken for another language: {:,} of {:,} reports and sentences".format(
            *taken_as_foreign(options.table, options.part)
        )
    )


if __name__ == "__main__":
    main()
