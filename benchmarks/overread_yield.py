"""How many reports in the top tenth of a dataset's latest overread list truly omit one of its findings.

python -m benchmarks.overread_yield DATASET REFERENCE, in the home that holds the list.
"""

import argparse
import json
import os

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()

from annotation.overread.requests import chosen_list  # noqa: E402
from evaluation.calibration.chances import top_against_random  # noqa: E402
from studies.findings import Label  # noqa: E402
from studies.models import Dataset, LabelSet  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("reference", help="the radiologists' labels, of the studies that were ranked")
    options = parser.parse_args()
    dataset = Dataset.objects.named(options.dataset)
    ranked, rows = chosen_list(dataset, None), LabelSet.objects.named(dataset, options.reference).rows
    suspects = {each.study_id: each for each in ranked.suspects.all()}
    chances, omits, patients = [], [], []
    for study, patient, labels in rows.values_list("study", "study__patient", "labels"):
        suspect = suspects.get(study)  # A report that states every finding is none.
        chances.append(suspect.chance if suspect else 0)
        omits.append(any(labels.get(finding) == Label.PRESENT for finding in (suspect.chances if suspect else ())))
        patients.append(patient)
    found = top_against_random(np.array(chances), np.array(omits), np.array(patients))
    counts = {"list": str(ranked), "ranked": ranked.size, "read": len(omits), "omitting": sum(omits)}
    print(json.dumps(counts | {name: str(figure) for name, figure in vars(found).items()}, indent=2))


if __name__ == "__main__":
    main()
