"""How often the frontal image outscores the lateral one, in the Open-i studies that have both, and how many of
each view would get no draft if they came alone and stated no view.

python -m benchmarks.frontal_choice FOLDER
"""

import csv
import os
import sys
from collections import defaultdict
from pathlib import Path

import django


def main(folder: Path) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    from studies.images.decoding import decode
    from studies.importing.frontal import LEAST_FRONTAL_SCORE, frontal_score
    from studies.importing.tree import Tree

    tree, studies = Tree(folder).scan(), defaultdict(list)
    with (folder / "indiana_projections.csv").open() as table:
        for row in csv.DictReader(table):
            if path := tree.locate(row["filename"]):
                studies[row["uid"]].append((frontal_score(decode(tree.file(path)).display()), row["projection"]))
    both = [images for images in studies.values() if len({view for _, view in images}) == 2]
    chosen = [max(images)[1] for images in both]
    print(f"The frontal image is chosen in {chosen.count('Frontal')} of {len(both)} studies.")
    for wanted in ("Lateral", "Frontal"):
        scores = [score for images in studies.values() for score, view in images if view == wanted]
        print(f"{wanted}: {sum(score < LEAST_FRONTAL_SCORE for score in scores)} of {len(scores)} would get no draft.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
