"""What somebody asks of Overread, as one typed value. Its options are its form's fields and its command's flags."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, dataclass_transform, get_args, get_origin, get_type_hints

from django.db import transaction
from django.db.models import Model, Q, QuerySet

from accounts.models import User
from errors import UserError
from jobs import lifecycle
from jobs.kinds import job_kind
from jobs.models import Job, Plan, Queue, Result, Worker
from jobs.running import RunningJob

LARGEST = 10**9
Choices = Mapping[str, str] | Callable[[], Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class Rows:
    """The rows of a table that an option may name."""

    visible: Callable[[User], QuerySet[Any]]
    named: Callable[[Any, str], Model]
    """Finds what a command names, given the request's dataset."""
    key: str = "name"
    """By which a form names one. Rows without a name of their own belong to the request's dataset."""
    offered: Callable[[User], QuerySet[Any]] | None = None
    """What a form lists, if that is less than is visible."""
    condition: Q = dataclasses.field(default_factory=Q)

    def where(self, *conditions: Q, **values: Any) -> "Rows":
        """For a form's list. What a command names is left to `validate`, which can say why it does not fit."""
        return replace(self, condition=self.condition & Q(*conditions, **values))


@dataclass(frozen=True)
class Option:
    help: str = ""
    label: str = ""
    flag: str | None = ""
    """By default its name. Without dashes it is positional, and None keeps it off the command line."""
    on_page: bool = True
    rows: Rows | None = None
    choices: Choices | None = None
    least: float | None = None
    most: float | None = None
    separator: str = ""
    """Between a list's items in a form. By default spaces or commas."""
    empty: str = ""
    """What a form shows for no answer."""
    for_form: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    for_flag: Mapping[str, Any] = dataclasses.field(default_factory=dict)


def option(help: str = "", *, default: Any = MISSING, **details: Any) -> Any:
    """A field that people fill in. Any other is set by `validate`, or by the job that asks."""
    return dataclasses.field(default=default, metadata={"option": Option(help, **details)})


@dataclass(frozen=True)
class Field:
    name: str
    type: Any
    """Of its value, or of each item."""
    is_list: bool
    is_optional: bool
    default: Any
    option: Option | None

    @property
    def is_row(self) -> bool:
        return isinstance(self.type, type) and issubclass(self.type, Model)

    @property
    def stored_as(self) -> str:
        return (
            self.name
            if not self.is_row
            else f"{self.name.removesuffix('s')}_ids"
            if self.is_list
            else f"{self.name}_id"
        )


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(option, dataclasses.field))
class Request:
    """Subclasses are frozen dataclasses, whose docstring tells users what they do. A user of None is the operator."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def validate(self, user: User | None) -> Self:
        """The request with its defaults filled in. It raises UserError where that cannot work, and writes nothing."""
        return self

    def carry_out(self, user: User | None) -> Any:
        """Does what a checked request asks, and returns what that made."""
        raise NotImplementedError

    def preview(self, user: User) -> dict[str, Any]:
        """For the template beside its form."""
        return {}

    def authorise_preview(self, user: User) -> None:
        """Raises UserError where the preview would tell this user too much."""

    def checked(self, user: User | None = None) -> Self:
        for field in self.fields():
            value = getattr(self, field.name)
            for item in value if field.is_list else [value]:
                if field.option and item is not None:
                    self._check(field, field.option, item, user)
        return self.validate(user)

    def submit(self, user: User | None = None) -> Any:
        return self.checked(user).carry_out(user)

    def _check(self, field: Field, option: Option, value: Any, user: User | None) -> None:
        name = field.name.replace("_", " ")
        if option.rows:
            if user and value.pk and not option.rows.visible(user).filter(pk=value.pk).exists():
                raise UserError(f"You have no access to that {value._meta.verbose_name}. Ask an administrator.")
            if option.rows.key == "pk" and (dataset := getattr(self, "dataset", value.dataset)) != value.dataset:
                raise UserError(f"{value} belongs to {value.dataset}, and not to {dataset}. Choose another.")
        elif isinstance(option.choices, Mapping) and value not in (*option.choices, field.default):
            raise UserError(f"{value!r} is no choice for {name}. Choose from {', '.join(option.choices)}.")
        elif option.least is not None and not option.least <= value <= (option.most or LARGEST):
            most = option.most or LARGEST
            limits = f"from {option.least:,} to {most:,}" if option.most or value > most else f"at least {option.least}"
            raise UserError(f"{name.capitalize()} cannot be {value}. It must be {limits}.")

    @classmethod
    @cache
    def fields(cls) -> list[Field]:
        hints, found = get_type_hints(cls), []
        for each in dataclasses.fields(cls):  # type: ignore[arg-type]
            hint = hints[each.name]
            if is_optional := get_origin(hint) is UnionType and NoneType in get_args(hint):
                hint = get_args(hint)[0]
            if is_list := get_origin(hint) is Sequence:
                hint = get_args(hint)[0]
            found.append(Field(each.name, hint, is_list, is_optional, each.default, each.metadata.get("option")))
        return found

    def as_json(self) -> dict[str, Any]:
        """As it is stored with what it made. A row is kept by its id."""

        def plain(field: Field, value: Any) -> Any:
            return value.pk if field.is_row and value else value

        return {
            field.stored_as: [plain(field, item) for item in value] if field.is_list else plain(field, value)
            for field in self.fields()
            for value in [getattr(self, field.name)]
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Raises DoesNotExist where one of its rows has been deleted."""

        def typed(field: Field, value: Any) -> Any:
            return field.type._base_manager.get(pk=value) if field.is_row and value is not None else value

        values = {
            field.name: [typed(field, item) for item in value] if field.is_list else typed(field, value)
            for field in cls.fields()
            if field.stored_as in stored
            for value in [stored[field.stored_as]]
        }
        return cls(**values)


class JobRequest(Request):
    """Long work. The request is stored as its job's arguments, and `run` must be safe to run again."""

    kind: ClassVar[str]
    queue: ClassVar[Queue] = Queue.CPU
    told_apart_by: ClassVar[tuple[str, ...]] = ()
    """The stored fields that differ where one job has several of these as its stages."""
    is_repeated: ClassVar[bool] = True
    """If not, asking again leads to the job that did or does the work."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            job_kind(cls.kind)(lambda job, /, **stored: cls.from_json(stored).run(job))

    def title(self) -> str:
        raise NotImplementedError

    def run(self, job: RunningJob) -> Result:
        raise NotImplementedError

    def chosen_queue(self) -> Queue:
        return self.queue

    def filed_under(self, user: User | None) -> str:
        """The name of the dataset whose members may see the job."""
        return str(getattr(self, "dataset", ""))

    def plan(self) -> Plan:
        """For a stage of another job, or for the operator."""
        return self.checked().as_plan()

    def as_plan(self) -> Plan:
        for field in self.fields():
            for row in getattr(self, field.name) if field.is_list else [getattr(self, field.name)]:
                if isinstance(row, Model) and row.pk is None:
                    row.save()  # A backbone gets its row once work is launched on it.
        return self.unsaved_plan()

    def unsaved_plan(self) -> Plan:
        incidental = tuple(each.name for each in dataclasses.fields(self) if not each.compare)
        return Plan(self.kind, self.title(), self.chosen_queue(), self.as_json(), self.told_apart_by, incidental)

    @transaction.atomic
    def carry_out(self, user: User | None) -> Job:
        launch = lifecycle.create_unless_active if self.is_repeated else lifecycle.take_up_or_create
        return launch(self.as_plan(), dataset_name=self.filed_under(user), user=user)


def require_workers(gpus: int = 1) -> None:
    """For work of hours that somebody launches from a page."""
    for queue in (Queue.CPU, Queue.GPU):
        if not Worker.objects.serving(queue):
            raise UserError(f"No worker takes jobs from the queue “{queue}”. Ask the operator to start one.")
    if all(faults := [worker.gpu_fault for worker in Worker.objects.serving(Queue.GPU)]):
        raise UserError(f"The workers cannot use their GPUs. {faults[0]}")
    most = max(len(worker.gpus) for worker in Worker.objects.serving(Queue.GPU))
    if gpus > max(1, most):
        raise UserError(f"No worker owns {gpus} GPUs; the most is {most}. Ask for fewer, or have one given more.")
