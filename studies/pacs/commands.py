"""The flags that `search_pacs` and `pull_studies` share."""

from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import fields
from datetime import date
from typing import Any

from studies.pacs.search import RADIOGRAPHS, Search


def add_search_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--since", type=day, metavar="DAY", help="the first study date, such as 2026-01-31")
    parser.add_argument("--until", type=day, metavar="DAY", help="the last study date")
    parser.add_argument("--modalities", nargs="+", type=str.upper, default=list(RADIOGRAPHS), help="by default CR DX")
    parser.add_argument("--description", default="", help="a part of the study's description, such as chest")
    parser.add_argument("--patient-id", default="", help="the whole id")
    parser.add_argument("--patient-name", default="", help="its start, family name first")
    parser.add_argument("--accession", default="", help="the whole number")


def search_from(options: dict[str, Any]) -> Search:
    return Search(**{field.name: options[field.name] for field in fields(Search)})


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no day; write it as 2026-01-31") from None


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(text)
