import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest
from django.core.management import CommandError

from studies.models import Dataset
from tests.studies.importing.files import counts, radiograph, reasons, structured_report, text, zipped
from tests.studies.importing.layouts.test_openi import citation

UNDER_A_CAP = """
import json, resource, sys
from collections import Counter
from pathlib import Path
import django, psutil
django.setup()
from errors import UserError
from studies.importing.archives import unpack
from studies.importing.layouts import LAYOUTS
from studies.importing.report_text import read_report_file
from studies.importing.tree import Tree

cap = psutil.Process().memory_info().vms + 40 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
reasons = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        if path.suffix == ".txt":
            read_report_file(path)
        elif path.suffix in (".xml", ".csv"):
            layout = LAYOUTS["openi-xml" if path.suffix == ".xml" else "manifest"]
            reasons[path.name] = next(layout.read(Tree(path).scan(), Counter())).reason
        else:
            reasons[path.name] = next(unpack(path, Path(sys.argv[2]))).reason
    except UserError as error:
        reasons[path.name] = str(error)
print(json.dumps(reasons))
"""
MEGABYTES = 100


def tar_header(name, size=0, **fields):
    member = tarfile.TarInfo(name)
    member.size = size
    for field, value in fields.items():
        setattr(member, field, value)
    return member.tobuf(tarfile.GNU_FORMAT)


def zip_of_zeros(path, compression, megabytes):
    with zipfile.ZipFile(path, "w", compression) as archive, archive.open("a.dcm", "w") as member:
        member.write(bytes(megabytes * 2**20))
    return path


def understated(path):
    """Its directory claims 100 bytes."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(content)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on address space")
def test_what_is_past_a_limit_is_refused_by_name_with_less_memory_than_it_would_take(
    source, tmp_path, subprocess_environment
):
    zeros = gzip.compress(bytes(2**20)) * MEGABYTES
    text(source / "bomb.tgz", gzip.compress(tar_header("a.dcm", MEGABYTES * 2**20)) + zeros)
    text(
        source / "header.tgz", gzip.compress(tar_header("x", MEGABYTES * 2**20, type=tarfile.GNUTYPE_LONGNAME)) + zeros
    )
    understated(text(source / "liar.zip", zip_of_zeros(source / "bomb.zip", zipfile.ZIP_DEFLATED, 50).read_bytes()))
    understated(zip_of_zeros(source / "bzip2.zip", zipfile.ZIP_BZIP2, 1))
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(10))
    text(source / "entities.xml", citation(1, doctype=f"<!DOCTYPE eCitation [{entities}]>").replace("Cough", "&e9;"))
    for name, start in (
        ("huge.txt", "FINDINGS:"),
        ("huge.xml", "<eCitation>"),
        ("huge.csv", "image,report\na.png," + "a" * 5000),
    ):
        with text(source / name, start).open("ab") as file:
            file.truncate(MEGABYTES * 2**20)

    command = [sys.executable, "-c", UNDER_A_CAP, source, tmp_path / "unpacked"]
    run = subprocess.run(command, env=subprocess_environment, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)
    expected = {"bomb.tgz": "200 times", "bomb.zip": "200 times", "header.tgz": "damaged", "liar.zip": "damaged"}
    expected |= {"bzip2.zip": "Deflate", "entities.xml": "DTD", "huge.txt": "100,000", "huge.xml": "100,000"}
    expected |= {"huge.csv": "line of over"}
    assert {name: words if words in found[name] else found[name] for name, words in expected.items()} == expected
    assert not list((tmp_path / "unpacked").rglob("*"))


@pytest.mark.parametrize("name", ["../out.dcm", "a/../../out.dcm", "/out.dcm", "..\\out.dcm", "C:\\out.dcm"])
def test_an_archive_that_would_unpack_outside_its_folder_is_refused(run_import, tmp_path, settings, name):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(name, "content")
    text(tmp_path / "export.tar", tar_header(name) + bytes(1024))
    for path in (tmp_path / "export.zip", tmp_path / "export.tar"):
        with pytest.raises(CommandError, match="outside its folder"):
            run_import(path=path)
    assert not (Dataset.objects.exists() or list(settings.FILE_STORE.rglob("*.dcm")))


def test_a_link_out_of_an_archive_is_refused(run_import, tmp_path):
    link = tar_header("link", type=tarfile.SYMTYPE, linkname=str(tmp_path))
    with pytest.raises(CommandError, match="outside its folder"):
        run_import(path=text(tmp_path / "export.tar", link + tar_header("link/out.dcm") + bytes(1024)))


def test_one_damaged_member_is_listed_and_a_cut_archive_is_named(run_import, source, tmp_path):
    for study in (1, 2):
        radiograph(source / f"{study}.dcm", study)
    content = bytearray(zipped(source, tmp_path / "export.zip").read_bytes())
    content[100:110] = bytes(10)
    result = run_import(path=text(tmp_path / "export.zip", bytes(content)))
    assert (counts(result), list(reasons(result))) == ((1, 1, 0), ["1.dcm"])
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.add(source, "export")
    for name, cut in (("cut.zip", bytes(content[:300])), ("cut.tgz", packed.getvalue()[:600])):
        with pytest.raises(CommandError, match="cut short"):
            run_import(path=text(tmp_path / name, cut))


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar, second: tar[:second],
        lambda tar, second: tar[: second + 100],
        lambda tar, second: tar[: second + 600],
        lambda tar, second: tar[:second] + b"?" + tar[second + 1 :],
        lambda tar, second: gzip.compress(tar[:second]),
        lambda tar, second: gzip.compress(tar + bytes(20_000))[:-4],
    ],
    ids=["between files", "in a header", "in a file", "damaged header", "cut, then compressed", "in the checksum"],
)
def test_a_tar_that_is_cut_short_anywhere_is_refused(run_import, source, tmp_path, settings, damage):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(radiograph(source / "1.dcm", 1), "1.dcm")
        second = archive.offset
        archive.add(radiograph(source / "2.dcm", 2), "2.dcm")
    with pytest.raises(CommandError, match="cut short"):
        run_import(path=text(tmp_path / "export.tar", damage(packed.getvalue(), second)))
    assert not (Dataset.objects.exists() or list(settings.FILE_STORE.rglob("*.dcm")))
    assert counts(run_import(path=text(tmp_path / "export.tar", packed.getvalue()))) == (2, 2, 0)


def test_a_report_may_have_100_000_characters_and_no_more(run_import, source):
    for study, length in enumerate((100_000, 100_001, 100_001), 1):
        radiograph(source / f"{study}.dcm", study)
        if study == 3:
            structured_report(source / "sr.dcm", "a" * length, study)
        else:
            text(source / f"{study}.txt", "é" * length)
    result = run_import()
    assert counts(result) == (3, 3, 1)
    assert [path for path, reason in sorted(reasons(result).items()) if "100,000" in reason] == ["2.txt", "sr.dcm"]
