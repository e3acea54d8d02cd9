"""Every route of the site, by name, with who may use it. The tests of access, blinding and axe-core all walk this.

A parameter takes the value of its own name in `tests.world.parameters`. A keyword here names another value there.
"""

from dataclasses import dataclass, field
from urllib.parse import quote

from django.urls import get_resolver, reverse

RADIOLOGISTS, RESEARCHERS, CLINICIANS = {"radiologist"}, {"researcher"}, {"clinician"}
ADMINISTRATORS = {"administrator"}
ANY_ROLE = RADIOLOGISTS | RESEARCHERS | CLINICIANS
SIGNED_IN = ANY_ROLE | {"no role"}
EVERYONE = SIGNED_IN | {"stranger"}


@dataclass(frozen=True)
class Route:
    kind: str
    who: set[str]
    query: str = ""
    """With `{parameter}` filled in."""
    status: int | None = None
    """What those who may use it get, where that is no success."""
    instead: dict[str, str] = field(default_factory=dict)


def _maker(kind):
    return lambda who, query="", status=None, **instead: Route(kind, who, query, status, instead)


page = _maker("page")
"""A whole page, or a redirect to one. It must pass axe-core."""
part = _maker("part")
"""What a page fetches: an image, JSON, or a piece of HTML."""
export = _maker("export")
"""A download."""
button = _maker("button")
"""It takes POST alone. The tests send an empty form."""

ROUTES = {
    "home": page(SIGNED_IN),
    "start_demo": button(RESEARCHERS),
    "accounts:sign_in": page(EVERYONE),
    "accounts:sign_out": button(SIGNED_IN),
    "accounts:oidc": part(EVERYONE, status=404),
    "accounts:oidc_callback": part(EVERYONE, status=404),
    "accounts:session": part(SIGNED_IN),
    "accounts:resumed": page(SIGNED_IN),
    "accounts:password": page(SIGNED_IN),
    "accounts:forgotten": page(EVERYONE),
    "accounts:reset": page(EVERYONE, token="reset_token"),
    "accounts:tokens": page(ANY_ROLE),
    "api:api-root": part(SIGNED_IN, status=404),
    "api:openapi-json": part(SIGNED_IN),
    "api:openapi-view": part(SIGNED_IN),
    "api:datasets": part(RESEARCHERS | CLINICIANS),
    "api:studies": part(RESEARCHERS | CLINICIANS),
    "api:image": part(ANY_ROLE),
    **dict.fromkeys(("api:label_sets", "api:labels", "api:readings", "api:models", "api:drafts"), part(RESEARCHERS)),
    **dict.fromkeys(("api:evaluations", "api:results", "api:requests", "api:jobs", "api:job"), part(RESEARCHERS)),
    **dict.fromkeys(("api:launch", "api:upload", "api:cancel"), button(RESEARCHERS)),
    "admin:index": page(RESEARCHERS),
    "admin:launch": page(RESEARCHERS),
    "admin:launch_preview": button(RESEARCHERS),
    "admin:people": page(ADMINISTRATORS),
    "admin:new_person": page(ADMINISTRATORS),
    "admin:person": page(ADMINISTRATORS),
    "admin:reset_link": button(ADMINISTRATORS),
    "admin:log": page(ADMINISTRATORS),
    "admin:log_table": export(ADMINISTRATORS),
    "jobs:list": page(RESEARCHERS),
    "jobs:job": page(RESEARCHERS),
    "jobs:cancel": button(RESEARCHERS),
    "jobs:retry": button(RESEARCHERS),
    "datasets:list": page(RESEARCHERS | CLINICIANS),
    "datasets:dataset": page(RESEARCHERS | CLINICIANS),
    "datasets:studies": page(RESEARCHERS | CLINICIANS),
    "importing:list": page(RESEARCHERS),
    "importing:settle": button(RESEARCHERS),
    "importing:import": page(RESEARCHERS),
    "importing:skipped": export(RESEARCHERS),
    "importing:keys": export(RESEARCHERS),
    "importing:decide": button(RESEARCHERS),
    "importing:held_image": part(RESEARCHERS),
    "images:pixels": part(ANY_ROLE),
    "images:thumbnail": part(ANY_ROLE),
    "findings:list": page(RESEARCHERS),
    "findings:new": page(RESEARCHERS),
    "findings:edit": page(RESEARCHERS),
    "findings:try": button(RESEARCHERS),
    "labels:list": page(RESEARCHERS),
    "labels:label_set": page(RESEARCHERS),
    "labels:export": export(RESEARCHERS),
    "inference:models": page(RESEARCHERS),
    "inference:model": page(RESEARCHERS),
    "inference:adapter": export(RESEARCHERS),
    "inference:study": page(RESEARCHERS | CLINICIANS),
    "detectors:list": page(RESEARCHERS),
    "detectors:detector": page(RESEARCHERS),
    "detectors:dial": part(RESEARCHERS, "percent=90"),
    "references:omissions": page(RESEARCHERS),
    "references:omission_studies": page(RESEARCHERS, "finding={finding}&count=omitted"),
    "references:omissions_csv": export(RESEARCHERS),
    "references:agreement": page(RESEARCHERS),
    "references:agreement_csv": export(RESEARCHERS),
    "references:fusion_csv": export(RESEARCHERS, "sets={label_set_id}&sets={reports_id}&adjudication={adjudicated_id}"),
    "references:fuse": button(RESEARCHERS),
    "evaluations:list": page(RESEARCHERS),
    "evaluations:evaluation": page(RESEARCHERS),
    "evaluations:tab": page(RESEARCHERS),
    "evaluations:cell": page(RESEARCHERS, model_id="judged_model_id"),
    "evaluations:errors": page(RESEARCHERS, model_id="judged_model_id"),
    "evaluations:scores": export(RESEARCHERS),
    "rankings:rankings": page(RESEARCHERS),
    "rankings:disagreements": page(
        RESEARCHERS, "positive_in={label_set_id}&negative_in={reports_id}&finding={finding}&uncertain=negative"
    ),
    "rankings:rankings_csv": export(RESEARCHERS),
    "hidden_rates:hidden_rates": page(RESEARCHERS),
    "pairs:pair_sets": page(RESEARCHERS),
    "pairs:pair_set": page(RESEARCHERS),
    "pairs:export": export(RESEARCHERS),
    "experiments:list": page(RESEARCHERS),
    "experiments:experiment": page(RESEARCHERS),
    "runs:list": page(RESEARCHERS),
    "runs:overlay": page(RESEARCHERS, "runs={run_id}"),
    "runs:run": page(RESEARCHERS),
    "runs:export": button(RESEARCHERS),
    "runs:download": export(RESEARCHERS),
    "campaigns:home": page(RADIOLOGISTS),
    "campaigns:case_list": page(RADIOLOGISTS),
    "campaigns:lock": page(RADIOLOGISTS),
    "campaigns:case": page(RADIOLOGISTS),
    "campaigns:save": button(RADIOLOGISTS),
    "campaigns:join": page(EVERYONE),
    "campaigns:list": page(RESEARCHERS),
    "campaigns:progress": page(RESEARCHERS),
    "campaigns:changes": part(RESEARCHERS),
    "campaigns:add_readers": button(RESEARCHERS),
    "campaigns:lock_reader": button(RESEARCHERS),
    "campaigns:invite": button(RESEARCHERS),
    "campaigns:withdraw": button(RESEARCHERS),
    "campaigns:close": button(RESEARCHERS),
    "campaigns:readings_csv": export(RESEARCHERS),
    "reader_study:results": page(RESEARCHERS),
    "reader_study:marks_csv": export(RESEARCHERS),
    "reader_study:marks_coco": export(RESEARCHERS),
    "draft_rating:results": page(RESEARCHERS, campaign_id="draft_rating_id"),
    "crossed_study:results": page(RESEARCHERS, campaign_id="crossed_study_id"),
    "crossed_study:imrmc": export(RESEARCHERS, campaign_id="crossed_study_id"),
    "teaching:teaching": page(RESEARCHERS),
    "teaching:train_again": button(RESEARCHERS),
    "pair_audit:results": page(RESEARCHERS, campaign_id="audit_id"),
    "pair_audit:results_csv": export(RESEARCHERS, campaign_id="audit_id"),
    "quality_rating:pixels": part(RADIOLOGISTS, assignment_id="rated_assignment_id"),
    "quality_rating:results": page(RESEARCHERS),
    "quality_rating:results_csv": export(RESEARCHERS),
    "quality_rating:answers_csv": export(RESEARCHERS),
    "review:worklist": page(CLINICIANS),
    "review:next": page(CLINICIANS),
    "review:review": page(CLINICIANS),
    "review:images": part(CLINICIANS),
    "review:print": page(CLINICIANS, review_id="signed_review_id"),
    "review:take_over": button(CLINICIANS),
    "review:save": button(CLINICIANS),
    "review:decide": button(CLINICIANS),
    "review:sign": button(CLINICIANS),
    "review:reject": button(CLINICIANS),
    "review:macros": page(CLINICIANS),
    "review:leave": button(CLINICIANS, status=400),
    "review:images_seen": button(CLINICIANS),
    "live_overread:queue": page(CLINICIANS),
    "live_overread:overread": page(CLINICIANS),
    "live_overread:yields": page(RESEARCHERS | CLINICIANS),
    "review:addendum": button(CLINICIANS, review_id="signed_review_id"),
    "exchange:list": page(RESEARCHERS | CLINICIANS),
    "exchange:download_all": export(CLINICIANS),
    "exchange:download": export(CLINICIANS, study_id="signed_study_id"),
    "exchange:exits": part(CLINICIANS, study_id="signed_study_id"),
    "exchange:send": button(CLINICIANS, study_id="signed_study_id"),
    "exchange:send_all": button(CLINICIANS),
    "exchange:on_signing": button(CLINICIANS),
    "pacs:search": page(RESEARCHERS | CLINICIANS),
    "pacs:pulls": part(RESEARCHERS | CLINICIANS),
    "pacs:results": button(RESEARCHERS | CLINICIANS),
    "pacs:pull": button(RESEARCHERS | CLINICIANS),
    "pacs:schedule": button(RESEARCHERS),
    "pacs:stop": button(RESEARCHERS),
    "deletion:dataset": page(RESEARCHERS),
    "deletion:label_set": page(RESEARCHERS),
    "deletion:model": page(RESEARCHERS),
    "deletion:detector": page(RESEARCHERS),
    "erasure:erase": page(ADMINISTRATORS),
    "overread:list": page(RESEARCHERS),
    "feedback:statistics": page(RESEARCHERS),
    "feedback:retrain": button(RESEARCHERS),
    "drafting:overview": page(RESEARCHERS),
    "drafting:activate": page(RESEARCHERS, "model={model_name}"),
    "drafting:undo": button(RESEARCHERS),
    "drafting:by_hand": button(RESEARCHERS),
}


def served(patterns=None, namespace="", parameters=()):
    """The name of each route that the site really has, and the names of its parameters."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        own = (*parameters, *pattern.pattern.regex.groupindex)
        if hasattr(pattern, "url_patterns"):
            yield from served(pattern.url_patterns, namespace + f"{pattern.namespace}:" * bool(pattern.namespace), own)
        else:
            yield f"{namespace}{pattern.name}", own


def arguments_of(name, values):
    return {one: values[ROUTES[name].instead.get(one, one)] for one in dict(served())[name]}


def address_of(name, values, **arguments):
    query = ROUTES[name].query.format(**{one: quote(str(value)) for one, value in values.items()})
    return reverse(name, kwargs=arguments_of(name, values) | arguments) + f"?{query}" * bool(query)
