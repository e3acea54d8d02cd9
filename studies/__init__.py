"""Datasets, importers, images, reports, labelers and label sets."""

import sys

# gdcm looks for Python 2's module `dl`, and takes any folder of that name on the path for it.
sys.modules.setdefault("dl", None)  # type: ignore[arg-type]
