"""Declaring work, and running it. A kind of job is a `JobRequest`, or a function in a module named `job_kinds`."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, Generic, ParamSpec

from django.core.exceptions import ObjectDoesNotExist
from django.utils.text import camel_case_to_spaces

from errors import UserError, known_cause, one_line
from jobs import lifecycle
from jobs.discovery import import_from_every_app
from jobs.models import Job, Plan, Queue, Result
from jobs.recovery import recover_from_death
from jobs.running import ClaimLost, RunningJob, StageCancelled, StagesPending
from storage.outages import is_outage, with_retries

P = ParamSpec("P")

_kinds: dict[str, "JobKind[...]"] = {}


@dataclass(frozen=True)
class JobKind(Generic[P]):
    name: str
    queue: Queue
    function: Callable[Concatenate[RunningJob, P], Result]
    told_apart_by: tuple[str, ...]

    def plan(self, title: str, /, *args: P.args, **kwargs: P.kwargs) -> Plan:
        if args:
            raise TypeError("A job's arguments are stored as JSON, so pass them by name.")
        return Plan(self.name, title, self.queue, dict(kwargs), self.told_apart_by)


def job_kind(
    name: str, queue: Queue = Queue.CPU, told_apart_by: tuple[str, ...] = ()
) -> Callable[[Callable[Concatenate[RunningJob, P], Result]], JobKind[P]]:
    """Makes a function a kind of job. It must be safe to run again: that is how jobs retry and resume."""

    def register(function: Callable[Concatenate[RunningJob, P], Result]) -> JobKind[P]:
        kind = JobKind(name, queue, function, told_apart_by)
        _kinds[name] = kind
        return kind

    return register


def kind_named(name: str) -> "JobKind[...]":
    if name not in _kinds:
        import_from_every_app("job_kinds")
        import_from_every_app("requests")
    if name not in _kinds:
        raise UserError(f"This worker does not know jobs of the kind {name!r}. Upgrade it to the web's version.")
    return _kinds[name]


def execute(job: RunningJob) -> None:
    """Runs a claimed job's function in this process, and records how it ended."""
    try:
        result = kind_named(job.row.kind).function(job, **job.row.arguments)
        with_retries(lambda: lifecycle.succeed(job.row, result))
    except StagesPending:
        with_retries(lambda: lifecycle.wait_for_stages(job.row))
    except ClaimLost:
        pass
    except StageCancelled:
        with_retries(lambda: lifecycle.cancel(job.row))
    except ObjectDoesNotExist as error:
        lost = camel_case_to_spaces(type(error).__qualname__.partition(".")[0])
        cause = f"The {lost} that this job needs has been deleted. Launch the work anew."
        with_retries(lambda: lifecycle.fail(job.row, cause))
        lifecycle.orphan(Job.objects.filter(pk=job.row.pk))
    except Exception as error:
        if is_outage(error):
            with_retries(lambda: recover_from_death(job.row, "the database went away"))
        else:
            cause = known_cause(error) or _log_fault(job, error)
            with_retries(lambda: lifecycle.fail(job.row, cause))


def _log_fault(job: RunningJob, error: Exception) -> str:
    job.log("".join(traceback.format_exception(error)))
    return f"{one_line(error)} (a fault in Overread: the log of job {job.row.pk} has the traceback)"
