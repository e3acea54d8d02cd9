"""What cleaning changes in Open-i's reports, and what it must not.

python -m benchmarks.cleaning indiana_reports.csv [--show]
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from inference.responses import Response, target_text
from studies.findings import NO_FINDING, TARGET_FINDINGS, Label
from studies.labelers.rules import read_report
from studies.tables.reading import Row, read_table
from training.condensed import condense

MEASUREMENT = re.compile(r"\d+(?:\.\d+)?(?=(?: ?x ?[\d.]+)*[ -]?(?:[cm]m\b|centimet|millimet))", re.I)
RESOLVED_OR_NOT_NEW = re.compile(
    r"resol|clear(?:ed|ing)|remov|no longer|previously|\bnew\b|develop|without interval", re.I
)
COMPARISON = re.compile(
    r"\b(?:stable|unchanged|interval(?! follow)|again|since|redemonstrat\w+|persistent|improved|worsening|remains?|"
    r"xxxx|"
    r"(?:prior|previous) (?:stud|exam|radiog|film)\w+)\b",
    re.I,
)


def cleaned(row: Row) -> str:
    return target_text(row["findings"], row["impression"])


def condensed(row: Row) -> str:
    read = read_report(Response(row["findings"], row["impression"]).text)
    return condense(Response.parse(cleaned(row)), read.labels, read.subtypes, TARGET_FINDINGS)[0]


def differences(report: str, target: str, denials: bool = True) -> list[str]:
    """The labels, subtypes and measurements that differ, but for findings that have resolved or are only not new."""
    before, after = read_report(report), read_report(target)
    denied = (each for each in before.statements if each.certainty == Label.ABSENT)
    exempt = {each.finding for each in denied if RESOLVED_OR_NOT_NEW.search(report, *each.sentence)} | {NO_FINDING}
    labels = [
        {(finding, str(label)) for finding, label in read.labels.items() if denials or label != Label.ABSENT}
        for read in (before, after)
    ]
    found = [f"label {finding} {label}" for finding, label in labels[0] ^ labels[1] if finding not in exempt]
    found += [f"subtype {each.slug}" for each in {*before.subtypes} ^ {*after.subtypes} if each.finding not in exempt]
    return found + [f"size {size}" for size in {*MEASUREMENT.findall(report)} ^ {*MEASUREMENT.findall(target)}]


def measure(rows: Iterable[Row], target_of: Callable[[Row], str], show: bool = False) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        report, target = Response(row["findings"], row["impression"]).text, target_of(row)
        differing = differences(report, target, denials=target_of is cleaned)
        sizes, is_normal = {*MEASUREMENT.findall(report)}, NO_FINDING in read_report(report).labels
        counts.update(
            {
                "reports": bool(report),
                "with other words": re.findall("[a-z]+", report.lower()) != re.findall("[a-z]+", target.lower()),
                "with another label, side, grade or size": bool(differing),
                "that lose no_finding": is_normal and NO_FINDING not in read_report(target).labels,
                "that gain no_finding": not is_normal and NO_FINDING in read_report(target).labels,
                "sternotomies": "sternotom" in report.lower(),
                "sternotomies kept": "sternotom" in report.lower() and "sternotom" in target.lower(),
                "measurements": len(sizes),
                "measurements kept": len(sizes & {*MEASUREMENT.findall(target)}),
                "with a comparison or placeholder": bool(COMPARISON.search(report)),
                "with one left": bool(COMPARISON.search(target)),
            }
        )
        if show and differing:
            print(f"{row['uid']} {differing}\n  {report}\n  {target}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--show", action="store_true", help="Print each report that differs.")
    options = parser.parse_args()
    rows = list(read_table(options.table))
    start = time.process_time()
    for row in rows:
        cleaned(row)
    print(f"{1000 * (time.process_time() - start) / len(rows):.1f} ms of CPU time a report")
    for target_of in (cleaned, condensed):
        print(target_of.__name__)
        for name, count in measure(rows, target_of, options.show).items():
            print(f"  {count:6,} {name}")


if __name__ == "__main__":
    main()
