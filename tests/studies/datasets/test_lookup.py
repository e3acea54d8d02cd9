import pytest

from studies.datasets.lookup import find_studies, studies_named, study_key
from studies.models import Dataset, Study
from tests.factories import make_dataset, make_study
from tests.studies.importing.files import radiograph


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("CheXpert-v1.0/test/patient64741/study1", "patient64741/study1"),
        ("test\\patient64741\\study1\\view1_frontal.jpg", "patient64741/study1"),
        ("images/00029560_000.PNG", "00029560_000"),
        ("50414267.0", "50414267"),
        ("files/p10/p10000032/s50414267/02aa804e.dcm", "50414267"),
        ("CXR1_1_IM-0001-3001", "1"),
        ("11_IM-0067-1001.dcm.png", "11"),
        ("ward b/case 1.png", "ward b/case 1"),
    ],
)
def test_every_spelling_of_a_name_gives_one_key(name, key):
    assert study_key(name) == key


def test_a_name_is_looked_up_in_its_own_dataset_only(db):
    study, other = make_study(make_dataset(), key="00029560_000"), make_dataset("other")
    assert find_studies(study.dataset, ["00029560_000.png", "00029560_001.png", ""]) == {"00029560_000.png": study.pk}
    assert find_studies(other, ["00029560_000.png"]) == {}


def test_a_path_finds_its_file_and_never_a_namesake(command, tmp_path):
    for study, path in enumerate(("a/IM1.dcm", "b/IM1.dcm", "b/IM2.dcm"), 1):
        radiograph(tmp_path / path, study)
    command("import_studies", tmp_path, "--dataset", "ward")
    dataset, (first, second, third) = Dataset.objects.get(), Study.objects.order_by("pk").values_list("pk", flat=True)
    found = find_studies(dataset, ["a/IM1", "/mnt/export/b/IM1.dcm", "IM2", "IM1", "c/IM2.dcm", "1.2.3.4.3"])
    assert found == {"a/IM1": first, "/mnt/export/b/IM1.dcm": second, "IM2": third, "1.2.3.4.3": third}
    assert studies_named(dataset, ["IM1"]) == {"IM1": [first, second]}
