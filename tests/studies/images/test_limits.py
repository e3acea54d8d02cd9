import json
import struct
import subprocess
import sys
import zlib

import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.studies.images.dicom_factory import dicom, saved
from tests.studies.images.test_pictures import png

UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
import psutil
from errors import UserError
from studies.images.decoding import decode

cap = psutil.Process().memory_info().vms + 80 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
reasons = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        decode(path)
    except UserError as error:
        reasons[path.name] = "out of memory" if isinstance(error.__cause__, MemoryError) else str(error)
print(json.dumps(reasons))
"""


def compressed(syntax, codestream):
    dataset = dicom(syntax=syntax, PixelData=encapsulate([codestream]))
    dataset["PixelData"].VR = "OB"
    return dataset


def deflated_zeros(path, megabytes):
    content = saved(dicom(syntax=uid.DeflatedExplicitVRLittleEndian), path).read_bytes()
    meta_end = 144 + int.from_bytes(content[140:144], "little")
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    megabyte = deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(content[:meta_end] + megabyte * megabytes + deflater.flush())


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on address space")
def test_oversized_images_are_refused_by_name_with_less_memory_than_they_would_take(tmp_path, subprocess_environment):
    (tmp_path / "just over.png").write_bytes(png(10_001, 10_000, 8, 0))
    (tmp_path / "far over.png").write_bytes(png(60_000, 60_000, 16, 0))
    saved(dicom(Rows=12_000, Columns=12_000), tmp_path / "header.dcm")
    jpeg = b"\xff\xd8\xff\xf7" + struct.pack(">HBHHB", 11, 16, 40_000, 40_000, 1)
    saved(compressed(uid.JPEGLSLossless, jpeg), tmp_path / "inside jpeg.dcm")
    jpeg_2000 = b"\xff\x4f\xff\x51" + struct.pack(">2H4I", 41, 0, 40_000, 40_000, 0, 0)
    saved(compressed(uid.JPEG2000Lossless, jpeg_2000), tmp_path / "inside jpeg 2000.dcm")
    too_many_pixels = [path.name for path in tmp_path.iterdir()]
    with saved(dicom(), tmp_path / "heavy.dcm").open("ab") as file:
        file.truncate(513 * 2**20)
    deflated_zeros(tmp_path / "deflated.dcm", 520)
    sound = saved(dicom(), tmp_path / "sound.dcm").read_bytes()
    (tmp_path / "length.dcm").write_bytes(sound[:-8196] + b"\0\0\0\xf0" + sound[-8192:-99])  # Claims 4 GB of pixels.

    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, tmp_path], env=subprocess_environment, capture_output=True)

    reasons = json.loads(run.stdout)
    assert all("100 megapixels" in reasons[name] for name in too_many_pixels), reasons
    assert "512 MB" in reasons["heavy.dcm"] and "512 MB" in reasons["deflated.dcm"]
    assert "cut short" in reasons["length.dcm"]
    assert "sound.dcm" not in reasons
