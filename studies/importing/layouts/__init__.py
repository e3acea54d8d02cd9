"""The layouts that import knows. A new one is a module with a `Layout`, and an entry here."""

from errors import UserError
from studies.importing.layouts import brax, chexpert, manifest, mimic, nih, openi, padchest, trees, vindr
from studies.importing.layouts.layout import Layout
from studies.importing.tree import Tree

__all__ = ["LAYOUTS", "Layout", "layout_of"]

# The first that fits is taken, so the particular ones come first.
_IN_ORDER = (
    openi.TABLES, openi.XML, nih.NIH, mimic.MIMIC, chexpert.PLUS, chexpert.CHEXPERT,
    padchest.PADCHEST, brax.BRAX, vindr.VINDR, manifest.MANIFEST, trees.DICOM, trees.PICTURES,
)  # fmt: skip
LAYOUTS = {layout.name: layout for layout in _IN_ORDER}


def layout_of(tree: Tree, wanted: str = "") -> Layout:
    if not tree.count:
        raise UserError("The folder or archive is empty. Name the one that holds the images.")
    if wanted:
        if not LAYOUTS[wanted].fits(tree):
            raise UserError(f"The files are not laid out as “{LAYOUTS[wanted].title}”. Let the layout be detected.")
        return LAYOUTS[wanted]
    for layout in LAYOUTS.values():
        if layout.fits(tree):
            return layout
    raise UserError(
        "Found no DICOM files, no pictures and no table with a column of images there. "
        "Name the folder that holds the images, or a manifest with the columns image, report and patient. "
        "A table of reports for studies that are imported already goes to `attach_table`."
    )
