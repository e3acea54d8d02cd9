"""Studies on the worklist, and what a review page sends."""

from inference.models import Calibration, Draft, Preference, ReportModel
from reporting.review.enlisting import enlist
from tests.factories import make_study, make_user

NORMAL = ("Heart size is normal. No pleural effusion.", "No acute disease.")


def clinicians(*names, **fields):
    return [make_user(name, is_clinician=True, **fields) for name in names]


def drafted(dataset, findings=NORMAL[0], impression=NORMAL[1], *, suggesting=(), trace="", **study):
    """The model gives what it is `suggesting` a probability of σ(2) = 0.88."""
    model, _ = ReportModel.objects.get_or_create(name="scribe")
    study = make_study(dataset, **study)
    Preference.objects.create(model=model, study=study, scores=dict.fromkeys(suggesting, 2.0))
    for finding in suggesting:
        Calibration.objects.get_or_create(model=model, finding=finding, slope=1, threshold=0.5, skilled=True)
    return enlist(
        study, Draft.objects.create(model=model, study=study, findings=findings, impression=impression, trace=trace)
    )


def send(client, review, action, findings=NORMAL[0], impression=NORMAL[1], base=0, version=None, tab="one", **more):
    fields = {"findings": findings, "impression": impression, "base": base, "tab": tab, "seconds": 0}
    fields["signer"] = client.session["_auth_user_id"]
    fields["version"] = base + 1 if version is None else version
    response = client.post(f"/reviews/{review.pk}/{action}/", fields | more)
    review.refresh_from_db()
    return response
