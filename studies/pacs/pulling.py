"""Fetching studies into a folder, part by part, and handing each part to the importer.

A study gets its receipt only once it is imported, and importing it again changes nothing. So a pull that stops
anywhere loses nothing, and the next one doubles nothing.
"""

import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pydicom

from clients.dicomweb import Match, Pacs, Refusal
from errors import EndpointError
from jobs.models import Job, State
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.pseudonyms import image_pseudonym
from studies.importing.dicom import headers
from studies.importing.dicom.radiographs import RADIOGRAPH_MODALITIES
from studies.importing.models import Import
from studies.importing.requests import ImportRequest
from studies.importing.sources import incoming_folder, remove_unless_held
from studies.models import Dataset
from studies.pacs.models import Receipt
from studies.pacs.search import Listed
from studies.patients.claims import Claim
from studies.patients.registry import Registry

STUDIES_PER_PART = 100
MANUFACTURER = "Overread"
"""Of the reports that Overread stores. They are not pulled back: one would pass for an independent report."""
WITHDRAWN = "Studies left in the PACS because their patient has withdrawn"


@dataclass
class Pull:
    job: RunningJob
    pacs: Pacs
    dataset: Dataset
    pulled: int = 0
    """Studies of which an image was fetched."""
    owed: list[Listed] = field(default_factory=list)
    remarks: Counter[str] = field(default_factory=Counter)
    imports: list[int] = field(default_factory=list)

    def outstanding(self, found: Sequence[Listed]) -> list[Listed]:
        """Those that are new or have grown, and then those of which the PACS held something back last time."""
        new, again = [], []
        for batch in batches(found, 500):
            receipts = self.dataset.receipts.filter(study_key__in=[listed.key for listed in batch])
            # One that the PACS has since given to another patient is fetched anew, and held as a correction.
            whose = {listed.key: listed.patient_key for listed in batch}
            had = {one.study_key: one.listed for one in receipts if one.patient_key == whose[one.study_key]}
            claims = [Claim.of(listed.identifiers) for listed in batch]
            registry = Registry(self.dataset, claims)
            for listed, claim in zip(batch, claims, strict=True):
                if registry.is_withdrawn(claim):
                    self.remarks[WITHDRAWN] += 1
                elif listed.key in had and (listed.instances is None or had[listed.key] is None):
                    again.append(listed)
                elif listed.key not in had or had[listed.key] != listed.instances:
                    new.append(listed)
        return new + again

    def take(self, studies: Sequence[Listed], limit: int | None = None) -> bool:
        """Stops after `limit` studies have brought images. Says whether it got to the end."""
        self._remove_abandoned_folders()
        done = 0
        while done < len(studies) and self.pulled != limit:
            folder = incoming_folder() / f"pull-{self.dataset.pk}-{self.job.row.pk}-{uuid.uuid4().hex}"
            folder.mkdir(parents=True, mode=0o700)
            receipts, outage = [], None
            try:
                for listed in studies[done : done + STUDIES_PER_PART]:
                    self.job.progress("Fetching studies", done, len(studies))
                    try:
                        receipts.append(self._fetch(listed, folder / listed.key))
                    except EndpointError as error:
                        shutil.rmtree(folder / listed.key, ignore_errors=True)  # Half a study is not put before anyone.
                        outage = error
                        break
                    done += 1
                    if self.pulled == limit:
                        break
                self._import(folder, receipts)
            finally:
                remove_unless_held(folder)
            if outage:
                raise EndpointError(f"{outage} Studies pulled until then are kept: {self.pulled:,}.")
        return done == len(studies)

    def _fetch(self, listed: Listed, folder: Path) -> Receipt:
        earlier = self.dataset.receipts.filter(study_key=listed.key, patient_key=listed.patient_key).first()
        had = set(earlier.instances if earlier else ())
        uid, has_new_image, refusal = listed.identifiers.study_uid, False, None
        try:
            wanted = _wanted(self.pacs.instances(uid), had)
        except Refusal as error:
            wanted, refusal = {}, error
        for name, instance in wanted.items():
            try:
                dicom = self.pacs.retrieve(uid, instance)
                is_report = headers.is_report(dicom)
                if not (is_report and headers.text_of(dicom, "Manufacturer") == MANUFACTURER):
                    _write(dicom, folder / f"{name}.dcm")
                had.add(name)
                has_new_image |= headers.text_of(dicom, "Modality") != "SR"
            except Refusal as error:
                refusal = error
        self.pulled += has_new_image
        if refusal:
            self.owed.append(listed)
            self.job.log(f"Study {listed.key}: {refusal}")
        return Receipt(
            dataset=self.dataset,
            study_key=listed.key,
            patient_key=listed.patient_key,
            listed=None if refusal else listed.instances,
            instances=sorted(had),
        )

    def _import(self, folder: Path, receipts: list[Receipt]) -> None:
        if any(folder.glob("*/*")):
            importing = ImportRequest(
                source=str(folder), dataset=self.dataset.name, layout="dicom", confined=True
            ).checked()
            result, arguments = importing.run(self.job), importing.as_json()
            # Deciding on a file that it held back runs the import again, and not the pull.
            Import.objects.filter(pk=result["import"]).update(arguments=arguments, layout="From the PACS")
            self.imports.append(result["import"])
        Receipt.objects.bulk_create(
            receipts,
            update_conflicts=True,
            unique_fields=["dataset", "study_key"],
            update_fields=["patient_key", "listed", "instances"],
        )

    def _remove_abandoned_folders(self) -> None:
        """Those of pulls whose process was killed. They hold originals."""
        folders = pull_folders(self.dataset)
        others = Job.objects.filter(state=State.RUNNING).exclude(pk=self.job.row.pk)
        running = {str(pk) for pk in others.values_list("pk", flat=True)}
        for folder in folders:
            if folder.name.split("-")[2] not in running:
                remove_unless_held(folder)


def pull_folders(dataset: Dataset) -> list[Path]:
    return list(incoming_folder().glob(f"pull-{dataset.pk}-*"))


def _wanted(instances: Iterable[Match], had: set[str]) -> dict[str, Match]:
    """By pseudonym. With anything new come the earlier reports: one may have been there before its images."""
    useful = (one for one in instances if one.get("Modality", "") in (*RADIOGRAPH_MODALITIES, "SR"))
    named = {image_pseudonym(one["SOPInstanceUID"]): one for one in useful}
    if named.keys() <= had:
        return {}
    return {name: one for name, one in named.items() if name not in had or one.get("Modality") == "SR"}


def _write(dicom: pydicom.Dataset, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    try:
        dicom.save_as(path)
    except Exception as error:  # pydicom fails in many ways, and wraps the system's errors in its own words.
        path.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise
        raise Refusal("The PACS sent a DICOM object that is damaged.") from None
