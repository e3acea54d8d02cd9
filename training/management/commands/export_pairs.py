from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from accounts.log import Action, record
from errors import UserError
from storage.files import written_whole
from studies.images.screening import Screening
from training.pairs.export import preference_lines, rendered_into
from training.pairs.models import PairSet, Stratum
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Writes a pair set as JSON lines in TRL's preference format."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("pair_set", type=int, help="its number")
        parser.add_argument("file", type=Path)
        parser.add_argument("--subtype", metavar="SLUG")
        parser.add_argument("--stratum", choices=Stratum.values)
        parser.add_argument("--split", choices=("train", "validation"))
        parser.add_argument("--images", type=Path, metavar="FOLDER", help="also write the images there, as PNG")

    def run(self, **options: Any) -> dict[str, Any]:
        if not (pair_set := PairSet.objects.filter(pk=options["pair_set"]).first()):
            raise UserError(f"There is no pair set {options['pair_set']}. A dataset's Pairs page lists its sets.")
        chosen = {"subtype": options["subtype"], "stratum": options["stratum"], "study__split": options["split"]}
        pairs = pair_set.pairs.filter(usable=True, **{column: value for column, value in chosen.items() if value})
        notes = list(filter(None, [pair_set.why_outdated(pairs.filter(outdated=True).count())]))
        pairs, screening = pairs.filter(outdated=False), Screening()
        if options["images"]:
            study_ids = set(pairs.values_list("study", flat=True))
            pairs = pairs.exclude(study__in=study_ids - set(screening.readable(study_ids)))
        screening.require_some()
        screening.conclude(notes.append)
        if not (count := pairs.count()):
            raise UserError(
                " ".join([f"{pair_set} has no such pairs. Its subtypes are {', '.join(pair_set.subtypes)}.", *notes])
            )
        path, folder = options["file"], options["images"]
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name a file, such as {path / 'pairs.jsonl'}.")
        lines = preference_lines(pairs, partial(rendered_into, folder)) if folder else preference_lines(pairs)
        try:
            with written_whole(path) as unfinished, unfinished.open("w") as file:
                file.writelines(lines)
        except OSError as error:
            raise UserError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error
        record(None, Action.EXPORTED, f"{count:,} pairs of pair set {pair_set.pk}", dataset=pair_set.dataset)
        return {"pairs": count, "notes": notes, "summary": f"Wrote {count:,} pairs to {path}."}
