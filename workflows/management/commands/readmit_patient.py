from argparse import ArgumentParser
from typing import Any

from accounts.log import Action, record
from errors import UserError
from studies.patients.withdrawals import readmit
from usecases.commands import OverreadCommand
from workflows.erasure.foreseeing import claim_to


class Command(OverreadCommand):
    help = "Lets imports and pulls take in an erased patient again. Nothing that was erased comes back by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("patient", help="the id or the key that they were erased by")
        parser.add_argument("--issuer", default="", help="of the id, where two hospitals have given it out")
        parser.add_argument("--dataset", nargs="+", help="only where they were erased from these datasets by name")

    def run(self, **options: Any) -> Any:
        if not readmit(claim_to(options["patient"], options["issuer"]), options["dataset"]):
            raise UserError("No such patient is kept out there. Check the id, or leave out --dataset.")
        record(None, Action.CHANGED, "Readmitted a patient who had withdrawn")
        return {"summary": "The patient's studies may be imported again."}
