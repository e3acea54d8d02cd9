"""A case as a hospital would export it: a folder with a DICOM image and the report as text."""

from datetime import date, timedelta
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage, generate_uid

from storage.files import written_whole
from workflows.demo.cases import PhantomCase
from workflows.demo.phantom import BITS, MILLIMETRES_PER_PIXEL, draw_phantom
from workflows.demo.report_writer import clinical_notes, write_report

FIRST_DAY = date(2020, 1, 1)


def uid_of(case: PhantomCase, level: str = "study") -> str:
    return generate_uid(entropy_srcs=["overread", case.key, level])


def write_case(case: PhantomCase, folder: Path) -> None:
    if (folder / case.key).is_dir():
        return
    with written_whole(folder / case.key) as partial:
        partial.mkdir()
        dicom_of(case).save_as(partial / f"{case.key}.dcm", enforce_file_format=True)
        (partial / f"{case.key}.txt").write_text(write_report(case))


def dicom_of(case: PhantomCase) -> Dataset:
    dicom = Dataset()
    dicom.SOPClassUID = ComputedRadiographyImageStorage
    dicom.SOPInstanceUID = uid_of(case, "image")
    dicom.StudyInstanceUID = uid_of(case)
    dicom.SeriesInstanceUID = uid_of(case, "series")
    dicom.PatientName = "Phantom^Synthetic"
    dicom.PatientID = case.key
    dicom.PatientBirthDate = ""
    dicom.PatientAge = f"{case.age:03d}Y"
    dicom.PatientSex = case.sex[0].upper()
    dicom.StudyDate = FIRST_DAY + timedelta(days=case.number % 365)
    dicom.StudyTime = "120000"
    dicom.StudyID = ""
    dicom.AccessionNumber = ""
    dicom.ReferringPhysicianName = ""
    dicom.StudyDescription = "Chest PA, synthetic"
    dicom.AdditionalPatientHistory = clinical_notes(case)
    dicom.Modality = "CR"
    dicom.Manufacturer = "Overread"
    dicom.SeriesNumber = 1
    dicom.InstanceNumber = 1
    dicom.ImageType = ["DERIVED", "PRIMARY"]
    dicom.BodyPartExamined = "CHEST"
    dicom.ViewPosition = "PA"
    dicom.PatientOrientation = ["L", "F"]
    dicom.BurnedInAnnotation = "NO"
    dicom.ImagerPixelSpacing = [MILLIMETRES_PER_PIXEL] * 2
    dicom.PixelSpacing = [MILLIMETRES_PER_PIXEL] * 2
    dicom.WindowCenter = 2 ** (BITS - 1)
    dicom.WindowWidth = 2**BITS
    dicom.set_pixel_data(draw_phantom(case), "MONOCHROME2", BITS, generate_instance_uid=False)
    return dicom
