"""What a lab's machine has around Overread."""

import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from django.db import connection

from tests import servers

RUN = Path(__file__).parents[2] / "run"


@pytest.mark.system
def test_a_folder_in_the_working_directory_is_never_imported(transactional_db, subprocess_environment, tmp_path):
    (tmp_path / "dl").mkdir()
    probe = "import django, os, sys; django.setup(); import gdcm, jobs.lifecycle; jobs.lifecycle.app.loader; "
    probe += "assert os.getcwd() not in sys.path[1:]"
    subprocess.run([sys.executable, "-c", probe], env=subprocess_environment, cwd=tmp_path, check=True)


def test_python_3_14_is_refused_by_name(monkeypatch):
    main = runpy.run_path(RUN)["main"]
    monkeypatch.setattr(sys, "version_info", (3, 14, 0))
    with pytest.raises(SystemExit, match=r"3\.11 to 3\.13.*pyjpegls"):
        main([])


@pytest.mark.parametrize(
    ("driver", "configured", "wanted"), [(None, "", True), ("/smi", "", False), (None, "global.index-url='x'", False)]
)
def test_a_machine_without_a_driver_gets_no_cuda(monkeypatch, driver, configured, wanted):
    monkeypatch.setattr(shutil, "which", lambda name: driver)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, configured))
    assert runpy.run_path(RUN)["wants_cpu_build"]() == wanted


@pytest.mark.system
@pytest.mark.parametrize(("mode", "status"), [("session", 0), ("transaction", 1)])
def test_pgbouncer_works_by_session_and_is_refused_by_transaction(
    transactional_db, subprocess_environment, mode, status
):
    database, port = connection.settings_dict, servers.free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (config := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\npooled = host=127.0.0.1 port={database['PORT']} dbname={database['NAME']} user=overread\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        with servers.process([program, config], user=servers.Postgres.USER):
            servers.wait_until(lambda: servers.is_listening(port))
            pooled = subprocess_environment | {"DATABASE_URL": f"postgres://overread@127.0.0.1:{port}/pooled"}
            ran = subprocess.run(
                [sys.executable, "-m", "webapp", "demo", "--studies=4"], env=pooled, capture_output=True, text=True
            )
    assert (ran.returncode, "PgBouncer" in ran.stderr) == (status, bool(status)), ran.stderr
