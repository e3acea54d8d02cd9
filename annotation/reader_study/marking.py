"""The marks of a reader study: how far readers agree on places, and their export."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np

from annotation.campaigns.marks import MARKS, Mark, overlap, parse_marks, same_place
from annotation.campaigns.models import Assignment
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.tally import Tally
from evaluation.bootstrap import Resamples, interval
from evaluation.estimates import Estimate
from studies.images.decoding import stored_shape
from studies.images.dicom_files import is_dicom
from studies.models import Image

CSV_HEADER = ("study", "image", "reader", "role", "finding", "kind", "x1", "y1", "x2", "y2", "value", "unit")


@dataclass(frozen=True)
class Placing:
    """Over the pairs of readers who both marked a finding in a case."""

    finding: str
    pairs: int
    same_place: Estimate
    overlap: Estimate
    """Of their best-matching boxes."""


def placings(reader_study: ReaderStudy, tallies: Sequence[Tally]) -> list[Placing]:
    marked = [(item.case.pk, [parse_marks(each.get(MARKS, "")) for each in item.answers.values()]) for item in tallies]
    rows = []
    for finding in reader_study.findings:
        found = []
        for case, readers in marked:
            own = filter(None, ([mark for mark in marks if mark.finding == finding] for marks in readers))
            for pairs in (list(product(*both)) for both in combinations(own, 2)):
                boxes = [overlap(*pair) for pair in pairs if all(mark.kind == "box" for mark in pair)]
                found.append((case, any(same_place(*pair) for pair in pairs), max(boxes, default=np.nan)))
        if found:
            cases, same, overlaps = zip(*found, strict=True)
            resamples = Resamples(cases)
            agreed = interval(resamples.mean(same), trials=len(set(cases)))
            rows.append(Placing(finding, len(found), agreed, interval(resamples.mean(overlaps), "no two boxes")))
    return rows


def marks_of(reader_study: ReaderStudy) -> Iterator[tuple[Image, str, str, Mark]]:
    """Each with its image, its reader and their role."""
    family = [reader_study.pk, reader_study.adjudication.pk]
    marked = Assignment.objects.filter(case__campaign__in=family, reading__answers__has_key=MARKS).order_by("pk")
    images = Image.objects.filter(study__cases__campaign=reader_study).select_related("study").in_bulk()
    columns = ("case__study", "case__campaign", "reader__user__username", "reading__answers")
    for study, campaign, reader, answers in marked.values_list(*columns):
        for mark in parse_marks(answers[MARKS]):
            if (image := images.get(mark.image)) and image.study_id == study:
                yield image, reader, "reader" if campaign == reader_study.pk else "adjudicator", _in_file(mark, image)


def _in_file(mark: Mark, image: Image) -> Mark:
    """A DICOM image with oblong pixels is shown stretched, and whoever takes the export has the file."""
    if not (image.path.exists() and is_dicom(image.path)):
        return mark
    size = stored_shape(image.path)[::-1]
    return replace(mark, size=size, points=(np.multiply(mark.points, size) / mark.size).round(1).tolist())


def csv_rows(reader_study: ReaderStudy) -> Iterator[list[object]]:
    for image, reader, role, mark in marks_of(reader_study):
        ends = (*mark.points[0], *mark.points[:2][-1])
        yield [image.study.key, image.key, reader, role, mark.finding, mark.kind, *ends, mark.value, mark.unit]


def as_coco(reader_study: ReaderStudy) -> dict[str, Any]:
    """A point is a keypoint in a box of no size. Lengths are no objects, so the CSV alone has them."""
    categories = {finding: number for number, finding in enumerate(reader_study.findings, 1)}
    images, annotations = {}, []
    for image, reader, role, mark in marks_of(reader_study):
        if mark.finding not in categories:
            continue
        (width, height), (left, top, right, bottom) = mark.size, mark.corners
        images[image.pk] = {
            "id": image.pk,
            "file_name": image.key,
            "study": image.study.key,
            "width": width,
            "height": height,
        }
        shape = {"bbox": [left, top, round(right - left, 1), round(bottom - top, 1)], "area": round(mark.area, 1)}
        point = {"keypoints": [left, top, 2], "num_keypoints": 1} if mark.kind == "point" else {}
        about = {
            "image_id": image.pk,
            "category_id": categories[mark.finding],
            "iscrowd": 0,
            "reader": reader,
            "role": role,
        }
        annotations.append(about | shape | point)
    return {
        "info": {"description": reader_study.name},
        "images": list(images.values()),
        "annotations": [{"id": number, **each} for number, each in enumerate(annotations, 1)],
        "categories": [
            {"id": number, "name": finding, "keypoints": ["place"]} for finding, number in categories.items()
        ],
    }
