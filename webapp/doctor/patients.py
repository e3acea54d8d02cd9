from studies.patients.lookalikes import lookalikes
from studies.patients.models import DIFFERENCES, Conflict
from webapp.doctor.outcomes import Caution


def patients() -> str:
    listed = [
        f"{patient.key} in {patient.dataset} ({', '.join(DIFFERENCES[part] for part in differences)})"
        for patient, differences in lookalikes()
    ]
    if listed:
        raise Caution(
            f"These look like two people each: {'; '.join(listed)}. Import their files again, and settle the "
            "conflicts that this raises."
        )
    if held := Conflict.objects.open().count():
        raise Caution(f"Conflicts that wait for a person: {held:,}. See the Imports tabs, or `overread conflicts`.")
    return "No stored patient looks like two people, and no conflict is open."
