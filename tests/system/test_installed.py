"""Overread installed outside its checkout, on the embedded defaults."""

import io
import json
import re
import subprocess
import zipfile
from contextlib import contextmanager

from tests import servers
from tests.conftest import ROOT
from tests.hospital import xray
from tests.system.installation import Installation, committed_copy
from tests.system.visitor import Visitor, greeted_by

DEMO = ["demo", "--studies", 40]
PIPELINE = ["pipeline", "--dataset", "demo", "--steps", 2, "--test-studies", 4, "--json"]


@contextmanager
def served(installation):
    command, options = installation.command("serve", "--port", servers.free_port()), {"cwd": installation.folder}
    with servers.process(command, env=installation.environment, stdout=subprocess.PIPE, text=True, **options) as serve:
        try:
            address, password = greeted_by(serve)
            with Visitor(address) as admin:
                admin.sign_in("admin", password)
                admin.address = address
                yield admin
        finally:
            serve.terminate()
            serve.wait(60)


def write_studies(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(40):
            image = xray(number + 1)
            with archive.open(f"{image.AccessionNumber}.dcm", "w") as file:
                image.save_as(content := io.BytesIO(), enforce_file_format=True)
                file.write(content.getvalue())
            heart = "There is mild cardiomegaly." if number % 2 else "The heart size is normal."
            archive.writestr(f"{image.AccessionNumber}.txt", f"FINDINGS: {heart} The lungs are clear.")


def result_of(command):
    assert command.returncode == 0, command.stderr
    return json.loads(command.stdout)


def assert_pages_have_their_static_files(admin):
    dataset = re.search(r'href="(/datasets/\d+/)', admin.get("/").text)[1]
    files = {file for page in ("/", "/admin/", dataset) for file in admin.static_files_of(page)}
    assert "/static/css/pages.css" in files
    assert any("htmx" in file for file in files)
    assert admin.get("/static/viewer/viewer.js").content == (ROOT / "webapp/static/viewer/viewer.js").read_bytes()


def test_from_a_wheel_it_serves_without_torch_and_with_the_extra_a_notebook_does_a_whole_round(tmp_path, tiny_backbone):
    installed = Installation(tmp_path)
    installed.pip("wheel", ROOT, "--no-deps", "--wheel-dir", tmp_path)
    (wheel,) = tmp_path.glob("overread-*.whl")
    installed.pip("install", wheel)
    assert {file.name for file in installed.packages.glob("overread-*/licenses/*")} == {"LICENSE", "NOTICE"}
    assert not (installed.packages / "torch").exists()

    result_of(installed.run(*DEMO, "--json"))
    installed.environment["OVERREAD_BACKBONE"] = str(tiny_backbone)
    with served(installed) as admin:
        assert_pages_have_their_static_files(admin)

        installed.add_dependencies_of("worker")
        installed.pip("install", f"{wheel}[worker]")
        site = {"SITE_URL": admin.address, "SITE_TOKEN": result_of(installed.run("token", "admin", "--json"))["token"]}
        (notebook := tmp_path / "notebook").mkdir()
        write_studies(notebook / "studies.zip")
        example = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
        script = f"{example}\nimport sys\nassert not {{'django', 'torch'}} & sys.modules.keys()"
        subprocess.run([installed.venv / "bin/python", "-c", script], env=site, cwd=notebook, check=True, timeout=900)
        assert len(example.splitlines()) <= 20 and (notebook / "comparison.png").stat().st_size > 5000


def test_from_a_git_url_it_serves_and_its_command_runs_the_pipeline(tmp_path, tiny_backbone):
    installed = Installation(tmp_path)
    installed.add_dependencies_of("worker")
    installed.pip("install", f"overread[worker] @ git+file://localhost{committed_copy(tmp_path / 'overread.git')}")

    result_of(installed.run(*DEMO, "--json"))
    result = result_of(installed.run(*PIPELINE, "--backbone", tiny_backbone))
    with served(installed) as admin:
        assert_pages_have_their_static_files(admin)
        assert "demo-pu-dpo" in admin.get(result["url"]).text
