"""The listener beside dcmtk's storescp, both fed by storescu with two radiographs a study.

python -m benchmarks.listening [--studies 40] [--pixels 2500]

The listener flushes each file to the disk before it answers, and storescp does not. Ingestion is timed apart.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from tests.servers import free_port, is_listening, process, wait_until

STORESCU, STORESCP = "/usr/bin/storescu", "/usr/bin/storescp"


def radiograph(study: int, view: str, side: int) -> Dataset:
    image = Dataset()
    image.SOPClassUID, image.Modality, image.ViewPosition = uid.ComputedRadiographyImageStorage, "CR", view
    image.PatientID, image.StudyInstanceUID = f"P{study}", f"1.2.826.9.{study}"
    image.SeriesInstanceUID = uid.generate_uid()
    pixels = np.random.default_rng([study, ord(view[0])]).integers(0, 4096, (side, side), np.uint16)
    image.set_pixel_data(pixels, "MONOCHROME2", 12)
    return image


def seconds_to_send(port: int, folder: Path) -> float:
    wait_until(lambda: is_listening(port))
    os.sync()
    started = time.perf_counter()
    subprocess.run([STORESCU, "-aec", "OVERREAD", "--scan-directories", "127.0.0.1", str(port), folder], check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--pixels", type=int, default=2500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sent, written, home = (Path(scratch, name) for name in ("sent", "written", "home"))
        for folder in (sent, written):
            folder.mkdir()
        for study, view in ((study, view) for study in range(options.studies) for view in ("PA", "LL")):
            radiograph(study, view, options.pixels).save_as(sent / f"{study}{view}", enforce_file_format=True)
        with process([STORESCP, "-od", written, port := free_port()]):
            theirs = seconds_to_send(port, sent)
        listen = [sys.executable, "-m", "webapp", "listen", "--dataset=ward", "--clinical"]
        with process([*listen, f"--dicom-port={(port := free_port())}"], env=os.environ | {"OVERREAD_HOME": str(home)}):
            ours, started = seconds_to_send(port, sent), time.perf_counter()
            wait_until(lambda: not any(home.glob("files/inbox/*/*.dcm")), 3600)
            rest = time.perf_counter() - started
    print(f"Studies a second: storescp {options.studies / theirs:.1f}, the listener {options.studies / ours:.1f}")
    print(f"Ratio {theirs / ours:.2f}. All were in the dataset {rest:.0f} s later.")


if __name__ == "__main__":
    main()
