"""What the API answers with."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Field, Schema

Item = TypeVar("Item")
Id = Annotated[int, Field(ge=0, lt=2**63)]


class Paging(Schema):
    after: Id = Field(0, description="The `next` of the page before.")
    limit: int = Field(500, ge=1, le=2000)

    def of(self, rows: QuerySet[Any], described: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        following = found[self.limit - 1].pk if found[self.limit :] else None
        return {"items": list(map(described, found[: self.limit])), "next": following}


class Items(Schema, Generic[Item]):
    items: list[Item]
    next: int | None


class DatasetOut(Schema):
    id: int
    name: str
    description: str
    clinical: bool
    synthetic: bool


class ImageOut(Schema):
    id: int
    view: str
    seen_by_model: bool


class StudyOut(Schema):
    id: int
    study: str
    patient: str
    split: str
    age: int | None
    sex: str
    race: str
    insurance: str
    notes: str
    attributes: dict[str, Any]
    report: str | None
    findings: str | None
    impression: str | None
    images: list[ImageOut]


class LabelSetOut(Schema):
    id: int
    name: str
    source: str = Field(description="`report`, `image` or `model`. A model's has scores.")
    labeler: str
    findings: list[str]
    marks: list[str] = Field(description="What to know before using it, such as that it is simulated.")


class LabelsOut(Schema):
    study: str
    labels: dict[str, str] = Field(description="A finding that is missing is unmentioned, which is not absent.")
    subtypes: list[str]
    scores: dict[str, float]


class ReadingOut(Schema):
    campaign: str
    study: str
    reader: str
    simulated: bool
    submitted: datetime
    seconds: float
    answers: dict[str, Any]


class ModelOut(Schema):
    id: int
    name: str
    method: str
    backbone: str
    revision: str
    inputs: list[str]


class DraftOut(Schema):
    study: str
    model: str
    draft: str
    findings: str
    impression: str


class EvaluationOut(Schema):
    id: int
    dataset: str
    models: list[str]
    split: str
    finished: datetime


class JobOut(Schema):
    id: int
    title: str
    dataset: str
    state: str
    activity: str
    done: int
    total: int
    error: str
    notes: list[str]
    result: dict[str, Any]


class OptionOut(Schema):
    name: str
    label: str
    help: str
    required: bool
    default: Any
    choices: list[str] | None


class RequestOut(Schema):
    slug: str
    title: str
    purpose: str
    options: list[OptionOut]


class Launched(Schema):
    job: JobOut | None = Field(description="Null for a request that is done at once.")
    url: str = Field(description="The page that the form would lead to.")
    message: str
