"""A real Orthanc with its DICOMweb plugin. It refuses every caller but loopback, and asks that for a password."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests import servers

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
USER, PASSWORD = "overread", "the-secret-password"


class Orthanc:
    def __init__(self, folder):
        self.program = shutil.which("Orthanc") or shutil.which("/usr/sbin/Orthanc")
        if not (self.program and PLUGIN.exists()):
            pytest.skip("needs Orthanc with its DICOMweb plugin")
        self.folder, self.port, self.process = folder, servers.free_port(), None
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.port}/dicom-web"
        configuration = {
            "HttpPort": self.port,
            "RemoteAccessAllowed": False,
            "DicomServerEnabled": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {USER: PASSWORD},
            "StorageDirectory": str(folder / "storage"),
            "Plugins": [str(PLUGIN)],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        }
        (folder / "orthanc.json").write_text(json.dumps(configuration))

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([self.program, self.folder / "orthanc.json"], stderr=log)
        servers.wait_until(lambda: servers.is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, path, method="GET", **options):
        """Through Orthanc's own API, which Overread does not use."""
        address = f"http://127.0.0.1:{self.port}{path}"
        return httpx.request(method, address, auth=(USER, PASSWORD), timeout=120, **options).raise_for_status()

    def add(self, *images):
        for image in images:
            content = io.BytesIO()
            image.save_as(content, enforce_file_format=True)
            self.ask("/instances", "POST", content=content.getvalue())

    def reports(self):
        """The ids of the SR instances under each study that has any, by its accession number."""
        found = {}
        for study in self.ask("/studies?expand").json():
            for series in self.ask(f"/studies/{study['ID']}/series").json():
                if series["MainDicomTags"]["Modality"] == "SR":
                    found.setdefault(study["MainDicomTags"]["AccessionNumber"], []).extend(series["Instances"])
        return found
