import pytest

from inference import registry
from inference.models import ReportModel
from tests.factories import make_dataset
from tests.training.wards import DENYING, NORMAL, SILENT, STATING, ScriptedWriter, add_studies, labelled


@pytest.fixture
def ward(db):
    """Four training reports state mild cardiomegaly, and eight do not."""
    dataset = make_dataset()
    add_studies(dataset, [STATING] * 4 + [DENYING] * 4 + [SILENT] * 4)
    add_studies(dataset, [STATING, DENYING], split="validation")
    add_studies(dataset, [STATING, DENYING], split="test")
    labelled(dataset)
    return dataset


@pytest.fixture
def generator(db, monkeypatch):
    """Stands for the model `scripted`, which calls every chest normal until a test gives it another script."""
    scripted = ScriptedWriter(lambda image, seed: NORMAL)
    ReportModel.objects.create(name="scripted", backbone="scripted")
    monkeypatch.setattr(registry, "load", lambda model: scripted)
    return scripted
