"""The pages to time, each with the user who opens it. `reader` is blinded to 300 studies."""

from typing import Any

from django.db.models import QuerySet
from django.test import RequestFactory
from django.urls import reverse

from accounts.models import Entry
from annotation.models import Campaign
from annotation.overread.models import OverreadList
from benchmarks.scale.filling import RARE_WORD
from evaluation.reports.models import Evaluation
from inference.models import ReportModel
from reporting.review.models import Review
from storage.paging import page_of
from studies.models import Dataset, Identity
from training.models import PairSet
from training.pairs.causes import EXPLANATIONS
from usecases.forms import launch_pages

Pages = dict[str, str]


def addresses() -> dict[str, tuple[str, str]]:
    large = Dataset.objects.get(name="large")
    studies = _studies(large)
    by_user = {
        "researcher": _data(large) | studies | _results(large) | _training(large) | _clinic(large) | _launch_forms(),
        "reader": {
            "reading: home": reverse("campaigns:home"),
            "reading: cases": at("campaigns:case_list", Campaign.objects.get(name="trial")),
            "blinded: overview": at("datasets:dataset", large),
            "blinded: studies": studies["studies"],
            "blinded: search": studies["search: common word"],
            "blinded: pairs": at("pairs:pair_set", PairSet.objects.get()),
        },
        "administrator": {
            "import": at("importing:import", large.imports.get()),
            "people": reverse("admin:people"),
            "access log": at("admin:log"),
            "access log: late page": at("admin:log", page=_late(Entry.objects.order_by("-time"))),
            "access log: by user": at("admin:log", username="user7"),
            "access log: by study": at("admin:log", study="50000777"),
        },
    }
    return {name: (user, address) for user, pages in by_user.items() for name, address in pages.items()}


def at(route: str, /, *arguments: Any, **query: Any) -> str:
    return reverse(route, args=[getattr(argument, "pk", argument) for argument in arguments], query=query)


def _late(rows: QuerySet[Any]) -> str:
    """The link to a page nine tenths down the list."""
    start = rows.count() * 9 // 10
    two = list(rows.values_list("pk", flat=True)[start : start + 2])
    return page_of(RequestFactory().get("/"), rows.filter(pk__in=two), 1).next


def _data(dataset: Dataset) -> Pages:
    trial = Campaign.objects.get(name="trial")
    return {
        "home": reverse("home"),
        "jobs": reverse("jobs:list"),
        "datasets": reverse("datasets:list"),
        "overview": at("datasets:dataset", dataset),
        "imports": at("importing:list", dataset),
        "label sets": at("labels:list", dataset),
        "label set": at("labels:label_set", dataset.label_sets.get(name="rules")),
        "study": at("inference:study", dataset.studies.order_by("-pk")[11]),
        "reader studies": reverse("campaigns:list"),
        "reader study: progress": at("campaigns:progress", trial),
        "reader study: results": at("reader_study:results", trial),
    }


def _studies(dataset: Dataset) -> Pages:
    late, truth = _late(dataset.studies.order_by("pk")), dataset.label_sets.get(name="truth")
    queries = {
        "studies": {},
        "studies: late page": {"page": late},
        "studies: test split": {"split": "test"},
        "studies: common finding": {"finding": "cardiomegaly"},
        "studies: rare finding": {"finding": "pneumothorax"},
        "studies: finding, late page": {"finding": "cardiomegaly", "page": late},
        "studies: finding in a sample": {"finding": "cardiomegaly", "label_set": truth.pk},
        "studies: unmentioned": {"finding": "cardiomegaly", "label": "unmentioned"},
        "studies: without a report": {"lacks": "report"},
        "studies: without a frontal image": {"lacks": "frontal"},
        "search: common word": {"q": "effusion"},
        "search: common word, late page": {"q": "effusion", "page": late},
        "search: phrase": {"q": "calcified granuloma"},
        "search: uncommon word": {"q": "sarcoid"},
        "search: word in five reports": {"q": RARE_WORD},
        "search: no match": {"q": "zeppelin"},
        "search: word, finding and split": {"q": "heart", "finding": "cardiomegaly", "split": "train"},
        "search: study": {"q": "50000777"},
        "search: accession number": {"q": "ACC777"},
        "search: patient's name": {"q": Identity.objects.get(pk=777).patient_name[:7]},
    }
    pages = {name: at("datasets:studies", dataset, **query) for name, query in queries.items()}
    return pages | {"studies: the small dataset": at("datasets:studies", Dataset.objects.get(name="small"), q="heart")}


def _results(dataset: Dataset) -> Pages:
    truth, rules = (dataset.label_sets.get(name=name).pk for name in ("truth", "rules"))
    evaluation, finding = Evaluation.objects.get(), "cardiomegaly"
    cell = (ReportModel.objects.get(name="second"), finding, "negative", "denies")
    disputed = {"positive_in": truth, "negative_in": rules, "uncertain": "positive"}
    return {
        "omissions": at("references:omissions", dataset),
        "omissions: studies": at("references:omission_studies", dataset, finding=finding, count="positive"),
        "agreement": at("references:agreement", dataset),
        "rankings": at("rankings:rankings", dataset),
        "rankings: studies": at("rankings:disagreements", dataset, finding=finding, **disputed),
        "evaluations": reverse("evaluations:list"),
        "evaluation": at("evaluations:evaluation", evaluation),
        "evaluation: studies": at("evaluations:cell", evaluation, *cell),
    }


def _training(dataset: Dataset) -> Pages:
    pair_set, model = PairSet.objects.get(), ReportModel.objects.get(name="second")
    return {
        "hidden rates": at("hidden_rates:hidden_rates", dataset),
        "pair sets": at("pairs:pair_sets", dataset),
        "pairs": at("pairs:pair_set", pair_set),
        "pairs: late page": at("pairs:pair_set", pair_set, page=_late(pair_set.pairs.order_by("pk"))),
        "pairs: filtered": at("pairs:pair_set", pair_set, subtype="cardiomegaly", stratum="tn"),
        "pairs: validation": at("pairs:pair_set", pair_set, split="validation"),
        "pairs: dropped": at("pairs:pair_set", pair_set, cause=next(iter(EXPLANATIONS))),
        "runs": reverse("runs:list"),
        "models": reverse("inference:models"),
        "drafts": at("inference:model", model),
        "drafts: late page": at("inference:model", model, page=_late(model.drafts.order_by("study_id"))),
    }


def _clinic(dataset: Dataset) -> Pages:
    waiting = Review.objects.filter(signed=None).order_by("priority", "arrived")
    return {
        "worklist": at("review:worklist"),
        "worklist: late page": at("review:worklist", page=_late(waiting)),
        "worklist: by finding": at("review:worklist", finding="cardiomegaly", order="finding"),
        "worklist: signed": at("review:worklist", status="signed"),
        "worklist: search": at("review:worklist", q="ACC777"),
        "signed reports": at("exchange:list", dataset),
        "feedback": at("feedback:statistics", dataset),
        "overread list": at("overread:list", dataset),
        "overread list: late page": at("overread:list", dataset, page=_late(OverreadList.objects.get().ranked())),
    }


def _launch_forms() -> Pages:
    slugs = list(launch_pages())
    forms = {f"admin: {slug}": at("admin:launch", slug, dataset="large") for slug in slugs}
    return {"admin": reverse("admin:index")} | forms
