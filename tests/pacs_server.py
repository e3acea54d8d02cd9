"""A small PACS on loopback that speaks DICOMweb and misbehaves on request."""

import io
import json
import threading
from contextlib import contextmanager
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pydicom
import pytest

from clients import dicomweb

TOKEN = "the-secret-token"
OF_A_STUDY = (
    "StudyInstanceUID", "StudyDate", "StudyDescription", "AccessionNumber", "PatientID", "PatientName",
)  # fmt: skip
OF_AN_INSTANCE = ("SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Modality")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        parts, query = address.path.split("/")[2:], dict(parse_qsl(address.query))
        if self.misbehaved():
            return
        if parts == ["studies"]:
            self.send_page(self.studies(query), query)
        elif len(parts) == 3:
            own = [one for one in self.server.objects if one.StudyInstanceUID == parts[1]]
            self.send_page([described(one, OF_AN_INSTANCE) for one in own], query)
        else:
            self.send(200, *multipart(next(one for one in self.server.objects if one.SOPInstanceUID == parts[-1])))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.misbehaved():
            return
        stored = pydicom.dcmread(io.BytesIO(body.partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]))
        self.server.objects.append(stored)  # Unlike Orthanc, it keeps a second copy of what it is sent twice.
        answer, item = pydicom.Dataset(), pydicom.Dataset()
        item.ReferencedSOPInstanceUID = stored.SOPInstanceUID
        answer.ReferencedSOPSequence = [item]
        if not self.server.loses_answers:
            self.send(200, "application/dicom+json", answer.to_json().encode())

    def misbehaved(self):
        self.server.requests.append(f"{self.command} {self.path}")
        self.server.credentials.add(self.headers["Authorization"])
        answer = self.server.script(f"{self.command} {self.path}")
        if answer:
            self.send(*((answer, "text/plain", b"scripted") if isinstance(answer, int) else answer))
        return answer

    def studies(self, query):
        found = []
        for uid in dict.fromkeys(one.StudyInstanceUID for one in self.server.objects):
            own = [one for one in self.server.objects if one.StudyInstanceUID == uid]
            study = described(own[0], OF_A_STUDY)
            study.ModalitiesInStudy = sorted({one.Modality for one in own})
            study.NumberOfStudyRelatedInstances = len(own)
            first, _, last = query.get("StudyDate", "-").partition("-")
            exact = query.keys() & {"StudyInstanceUID", "AccessionNumber", "PatientID", "PatientName"}
            if all(fnmatchcase(str(study.get(keyword)), query[keyword]) for keyword in exact) and first <= study.get(
                "StudyDate", ""
            ) <= (last or "9"):
                found.append(study)
        return found

    def send_page(self, found, query):
        page = found[int(query["offset"]) :][: min(int(query["limit"]), self.server.most_per_page)]
        body = json.dumps([one.to_json_dict() for one in page]).encode()
        self.send(*((200, "application/dicom+json", body) if page else (204, "text/plain", b"")))

    def send(self, status, content_type, body, headers=()):
        self.send_response(status)
        for header in (("Content-Type", content_type), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def described(dicom, keywords):
    description = pydicom.Dataset()
    description.update({keyword: dicom.get(keyword) for keyword in keywords if keyword in dicom})
    return description


def multipart(dicom):
    content = io.BytesIO()
    dicom.save_as(content, enforce_file_format=True)
    body = b"--part\r\nContent-Type: application/dicom\r\n\r\n" + content.getvalue() + b"\r\n--part--\r\n"
    return 'multipart/related; type="application/dicom"; boundary=part', body


@contextmanager
def pacs_server():
    """Put datasets into `.objects`. `.script(request)` may answer instead: a status, or (status, type, body)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/dicom-web"
        server.objects, server.requests, server.credentials = [], [], set()
        server.script, server.most_per_page, server.loses_answers = lambda request: None, 2, False
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def pacs(settings, monkeypatch):
    """The operator's PACS."""
    monkeypatch.setattr(dicomweb, "FIRST_WAIT_MILLISECONDS", 2)
    with pacs_server() as server:
        settings.PACS_URL, settings.PACS_TOKEN = server.url, TOKEN
        yield server
