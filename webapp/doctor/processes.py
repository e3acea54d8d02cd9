"""The database, the broker, the workers and the scheduler."""

from django.conf import settings
from django.db import connection

from errors import UserError, known_cause
from jobs.broker import declare_queues, is_embedded, prepare_broker
from jobs.models import Job, Routine, State, Worker, lapsed_before
from usecases.commands import prepare_database
from webapp.doctor.outcomes import Caution


def database() -> str:
    prepare_database()
    version = ".".join(map(str, connection.get_database_version()))
    return f"{connection.display_name} {version}, {connection.settings_dict['NAME']}, migrated."


def broker() -> str:
    try:
        prepare_broker()
        declare_queues()
    except Exception as error:  # Each of Celery's transports has errors of its own.
        if is_embedded():
            remedy = f"Stop Overread and delete broker.sqlite3 in {settings.OVERREAD_HOME}: no job is lost with it."
        else:
            remedy = "Start Redis, or check REDIS_URL. Jobs stay queued meanwhile."
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UserError(known_cause(error) or f"The broker does not answer ({cause}). {remedy}") from error
    return "Embedded, in the home." if is_embedded() else "Redis answers."


def workers_of(queue: str) -> str:
    workers = Worker.objects.serving(queue)
    queued = Job.objects.filter(queue=queue, state=State.QUEUED, inline=False).count()
    if not workers and queue == "exchange":
        raise Caution("Reports go out behind imports, on the queue cpu. Start a worker with `--queues exchange`.")
    if not workers:
        raise UserError(
            f"No worker takes these jobs (queued: {queued}). "
            f"Start `overread serve`, or `overread worker --queues {queue}`."
        )
    if queue == "drafts" and all(worker.queues != [queue] for worker in workers):
        raise Caution("Drafts can wait behind other work. Start a worker with `--queues drafts` alone.")
    return f"Workers: {len(workers)} ({', '.join(worker.process for worker in workers)}). Queued: {queued}."


def scheduler() -> str:
    if not Routine.objects.filter(last_run__gte=lapsed_before()).exists():
        raise UserError(
            "It is not running, so no new study is fetched or drafted. Start `overread serve`, or `overread scheduler`."
        )
    if failed := Routine.objects.exclude(error="").first():
        raise Caution(f"{failed.name} failed last time: {failed.error} The scheduler's output has the traceback.")
    return "Running."
