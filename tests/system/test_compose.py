import json
import subprocess
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from jobs.models import Queue
from tests import servers
from tests.system import compose
from tests.system.visitor import Visitor

SITE = "overread.example.org"


def test_it_does_not_start_without_passwords_and_each_installation_gets_its_own(tmp_path):
    refused = compose.resolve(compose.copy_of_docker_folder(tmp_path / "fresh"))
    assert refused.returncode and "run ./configure first" in refused.stderr

    ours, theirs = (compose.configured_services(tmp_path / name, "cpu")["web"]["environment"] for name in "ab")
    assert ours["DATABASE_URL"] != theirs["DATABASE_URL"]
    assert ours["REDIS_URL"] != theirs["REDIS_URL"]
    assert (tmp_path / "a/.env").stat().st_mode & 0o077 == 0

    again = subprocess.run([tmp_path / "a/configure", "cpu"], capture_output=True, text=True)
    assert again.returncode and "exists already" in again.stderr
    assert ours["POSTGRES_PASSWORD"] in (tmp_path / "a/.env").read_text()


@pytest.mark.parametrize(("profile", "cards"), [("cpu", set()), ("gpu", {"0", "1", "2", "3"})])
def test_each_profile_has_a_worker_a_queue_and_nothing_that_is_root_or_unchecked(tmp_path, profile, cards):
    services = compose.configured_services(tmp_path / "docker", profile)
    workers = [service["command"] for service in services.values() if "--queues" in (service["command"] or [])]
    assert sorted(command[2:-2] for command in workers) == sorted([queue] for queue in Queue.values)
    assert {service["user"].partition(":")[0] for service in services.values()} == {"10001", "postgres", "redis"}
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    reserving = [service["deploy"]["resources"]["reservations"] for service in services.values() if "deploy" in service]
    assert {card for reserved in reserving for card in reserved["devices"][0]["device_ids"]} == cards
    if cards:
        assert "deploy" in services["worker-drafts"]
        assert {"--max-num-batched-tokens=1024", "--max-num-seqs=128"} < set(services["editor"]["command"])
        for name in ("vllm", "editor"):
            assert services[name]["environment"].items() >= {"COMPOSE_PROFILES": "gpu", "POSTGRES_PASSWORD": ""}.items()


class Proxy(httpx.HTTPTransport):
    """What the hospital's proxy does once it has ended TLS."""

    def __init__(self, port):
        super().__init__()
        self.port = int(port)

    def handle_request(self, request):
        inside = request.url.copy_with(scheme="http", host="127.0.0.1", port=self.port)
        headers = [
            *request.headers.items(),
            ("X-Forwarded-Proto", request.url.scheme),
            ("X-Forwarded-For", "127.0.0.1"),
        ]
        return super().handle_request(httpx.Request(request.method, inside, headers=headers, stream=request.stream))


def test_its_own_commands_make_a_healthy_site_that_runs_a_job_and_stops_cleanly(postgres, tmp_path):
    services = compose.configured_services(tmp_path / "docker", "cpu", SITE)
    here = compose.PlainProcesses(services, tmp_path)

    def run(service, *arguments, **variables):
        environment = here.environment(service) | variables
        done = subprocess.run(here.command(service, arguments), env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    with ExitStack() as running:

        def up(name, *more):
            assert not here.is_healthy(name)
            command = [*here.command(name), *more]
            return running.enter_context(servers.process(command, env=here.environment(name), cwd=tmp_path))

        running.enter_context(servers.postgres(here.ports["5432"]))  # The image's own start-up script makes this one.
        with psycopg.connect(f"postgres://overread@127.0.0.1:{here.ports['5432']}/postgres", autocommit=True) as server:
            server.execute("CREATE DATABASE overread")
        up("redis", "--bind", "127.0.0.1")
        servers.wait_until(lambda: here.is_healthy("postgres") and here.is_healthy("redis"))
        run("migrate")
        started = [up(name) for name in services if name not in ("postgres", "redis", "migrate")]
        running.callback(lambda: [(process.terminate(), process.wait(60)) for process in started])
        servers.wait_until(lambda: all(here.is_healthy(name) for name in services if name != "migrate"), pause=1)

        assert "no issues" in run("web", "check", "--deploy", "--fail-level=WARNING")
        found = {check["name"]: check for check in json.loads(run("worker-cpu", "doctor", "--json"))["checks"]}
        for name in ("database", "broker", "queue cpu", "queue gpu", "queue drafts", "scheduler", "settings"):
            assert found[name]["status"] == "ok", found[name]

        password = {"DJANGO_SUPERUSER_PASSWORD": "a password for tests"}
        run("web", "createsuperuser", "--no-input", "--username=admin", "--email=admin@example.org", **password)
        with Visitor(f"https://{SITE}", transport=Proxy(here.ports["8000"])) as admin:
            assert admin.get(f"http://{SITE}/").url.scheme == "https"
            assert "Strict-Transport-Security" in admin.sign_in("admin", *password.values()).headers
            job = admin.submit("/admin/launch/demo/", studies=2, seed=0, dataset="demo").url
            admin.wait_for(job, "has 2 synthetic studies")
        assert len(list((tmp_path / "files/images").rglob("*.dcm"))) >= 2

    assert [process.returncode for process in started] == [0] * len(started)
