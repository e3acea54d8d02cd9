"""Invented people, and a hospital's exports about them."""

import tempfile
from pathlib import Path

from studies.models import Conflict, Study
from tests.studies.importing.files import radiograph, structured_report, table


def person(patient_id, name, born, sex, **more):
    return {"PatientID": patient_id, "PatientName": name, "PatientBirthDate": born, "PatientSex": sex, **more}


ODALYS = person("MRN70001", "Quillfeather^Odalys", "19610304", "F")
TOBIAH = person("MRN70002", "Brambleton^Tobiah", "19950712", "M")
DAY = {"StudyDate": "20240314"}
HEADED = "Patient: Odalys Quillfeather  MRN: MRN70001  DOB: 03/04/1961\nINDICATION: Odalys Quillfeather, cough.\n"


class Hospital:
    def __init__(self, command, folder, dataset="ward"):
        self.command, self.folder, self.dataset = command, folder, dataset

    def export(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def image(self, folder, study=1, who=ODALYS, name=None, **elements):
        return radiograph(folder / (name or f"{study}.dcm"), study, **DAY | who | elements)

    def sr(self, folder, content, study=1, who=ODALYS, name="sr.dcm", **elements):
        return structured_report(folder / name, content, study, **DAY | who | elements)

    def take(self, path, *flags):
        return self.command("import_studies", path, "--dataset", self.dataset, *flags)

    def take_image(self, *flags, study=1, who=ODALYS, **elements):
        return self.take(self.image(self.export(), study, who, **elements).parent, *flags)

    def attach(self, *rows, flags=()):
        return self.command("attach_table", table(self.export() / "ris.csv", *rows), "--dataset", self.dataset, *flags)

    def studies(self):
        return self.command("export_studies", "--dataset", self.dataset)

    def reports(self):
        return [study["report"] and study["report"]["text"] for study in self.studies()]

    def patients(self):
        return len({study["patient"] for study in self.studies()})

    def conflicts(self):
        return [(one["kind"], one["differences"]) for one in self.command("conflicts", "--dataset", self.dataset)]

    def settle(self, flag, study=None):
        conflicts = Conflict.objects.open().filter(dataset__name=self.dataset)
        numbers = conflicts.filter(study=study) if study else conflicts
        return self.command("conflicts", "--dataset", self.dataset, flag, *numbers.values_list("pk", flat=True))


def of_patient(patient_id):
    return Study.objects.get(identity__patient_id=patient_id)
