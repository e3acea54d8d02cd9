"""From the end of a study's import to its draft on the worklist, beside the model's own time for such a study.

python -m benchmarks.draft_latency OPEN_I_IMAGES [--studies 8]

A real worker drafts with SmolVLM, in a home of its own. The first study, which loads the model, is given apart.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import django

from tests.servers import process, wait_until


def measure(images: list[Path], scratch: Path) -> None:
    from django.core.management import call_command

    from inference.inputs import ModelInput
    from inference.registry import SMOLVLM, load, model_or_backbone
    from jobs.models import Job, Worker
    from reporting.models import Review
    from studies.findings import TARGET_FINDINGS
    from studies.models import Dataset

    call_command("migrate", verbosity=0)
    model, waits, own = model_or_backbone(SMOLVLM), [], []
    Dataset.objects.create(name="ward", clinical=True).activations.create(model=model)
    with process([sys.executable, "-m", "webapp", "worker", "--queues", "drafts"]), load(model) as generator:
        wait_until(Worker.objects.exists)
        for count, image in enumerate(images, 1):
            (folder := scratch / str(count)).mkdir()
            call_command(
                "import_studies",
                Path(shutil.copy(image, folder)).parent,
                "--dataset",
                "ward",
                "--clinical",
                stdout=sys.stderr,
            )
            ended = Job.objects.filter(kind__startswith="import").latest("pk").finished
            wait_until(lambda: Review.objects.exclude(draft=None).count() == count, 120, 0.05)  # noqa: B023
            waits.append((Review.objects.latest("pk").arrived - ended).total_seconds())
            started = time.perf_counter()
            generator.answer_in_order([ModelInput.of_file(image, f"uncached {count}")], findings=TARGET_FINDINGS)
            own.append(time.perf_counter() - started)
    wait, alone = median(waits[1:]), median(own[1:])
    print(f"First study {waits[0]:.1f} s. Later ones {wait:.2f} s, the model alone {alone:.2f} s: ×{wait / alone:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--studies", type=int, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"OVERREAD_HOME": home, "DJANGO_SETTINGS_MODULE": "webapp.settings"}
        django.setup()
        measure(sorted(options.images.rglob("*-1001.*"))[: options.studies + 1], Path(home))
