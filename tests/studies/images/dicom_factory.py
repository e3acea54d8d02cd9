"""Small radiographs as DICOM files, with any header that a test needs."""

import hashlib

import numpy as np
from django.conf import settings
from PIL import Image as Pillow
from PIL import ImageDraw
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from studies.models import Image

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def dicom(pixels=RAMP, syntax=uid.ExplicitVRLittleEndian, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID, dataset.Modality = uid.ComputedRadiographyImageStorage, "CR"
    dataset.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", pixels.itemsize * 8)
    dataset.file_meta.TransferSyntaxUID = syntax
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def lateral_chest():
    """A trunk from the side: one lung between the shoulder and the diaphragm, with the heart in front."""
    rows, columns = np.mgrid[:64, :64]

    def oval(row, column, height, width):
        return np.clip(3 * (1 - np.hypot((rows - row) / height, (columns - column) / width)), 0, 1)

    lung = oval(33, 40, 27, 19) * (1 - oval(62, 28, 22, 30)) * (1 - 0.6 * oval(40, 26, 12, 12))
    return (230 * oval(40, 36, 70, 30) - 150 * lung).clip(0).astype(np.uint8)


def writing(text):
    """White on black, in the top left corner."""
    picture = Pillow.new("L", (200, 200))
    ImageDraw.Draw(picture).text((4, 4), text, 255, font_size=13)
    return np.asarray(picture)


def lut(entries, first=0, depth=16, as_bytes=None):
    item = Dataset()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries) % 2**16, first, depth])
    if as_bytes:
        item.add_new("LUTData", "OW", np.asarray(entries).astype(as_bytes).tobytes())
    else:
        item.add_new("LUTData", "US", [int(entry) for entry in entries])
    return [item]


def saved(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def make_dicom_image(study, dataset, view="PA"):
    settings.FILE_STORE.mkdir(exist_ok=True)
    path = saved(dataset, settings.FILE_STORE / f"{dataset.SOPInstanceUID}.dcm")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return Image.objects.create(study=study, key=digest, digest=digest, location=path.name, view=view)
