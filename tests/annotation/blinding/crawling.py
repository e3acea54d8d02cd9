"""Every address of the site: each route with each row that fits it, and the links and filters of their pages."""

import io
import re
import zipfile
from html.parser import HTMLParser
from itertools import product
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.apps import apps
from django.urls import Resolver404, resolve

from tests.routes import ROUTES, address_of, arguments_of
from tests.world import launch_slugs

CSRF_TOKEN = re.compile(rb'(csrfmiddlewaretoken" value="|X-CSRFToken": ")\w+')


def addresses_of(name, values, several):
    """A parameter such as `label_set_id` takes every LabelSet, and one in `several` each of its values there."""
    models = {f"{model._meta.model_name}id": model for model in apps.get_models()}

    def values_of(parameter, usual):
        if model := models.get(parameter.replace("_", "")):
            return model.objects.values_list("pk", flat=True)
        return several.get(parameter, [usual])

    open_ones = {one: usual for one, usual in arguments_of(name, values).items() if one not in ROUTES[name].instead}
    choices = {parameter: values_of(parameter, usual) for parameter, usual in open_ones.items()}
    return [address_of(name, values, **dict(zip(choices, one, strict=True))) for one in product(*choices.values())]


class Links(HTMLParser):
    """A page's links, and its filters with one field changed at a time."""

    def __init__(self, page, search):
        super().__init__()
        self.found, self._search, self._action, self._select = [], search, None, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.found += [given[name] for name in ("href", "src", "hx-get") if given.get(name)]
        if tag == "form":
            self._action = None if given.get("method") == "post" else given.get("action", "")
        elif tag == "select":
            self._select = given.get("name")
        elif self._action is not None and tag == "option" and given.get("value") and "selected" not in given:
            self.found.append(f"{self._action}?{urlencode({self._select: given['value']})}")
        elif self._action is not None and tag == "input" and given.get("type", "text") in ("text", "search"):
            self.found.append(f"{self._action}?{urlencode({given.get('name'): self._search})}")


def content_of(response):
    content = b"".join(response.streaming_content) if response.streaming else response.content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return CSRF_TOKEN.sub(b"", content)


def crawl(client, starts, search):
    """What the client gets at each address. Of queries that differ only in their values, the first is followed."""
    pages, waiting, followed = {}, list(starts), set()
    for address in waiting:
        response = client.get(address)
        pages[address] = (response.status_code, content_of(response))
        if response.status_code != 200 or "html" not in response["Content-Type"]:
            continue
        for link in Links(pages[address][1].decode(), search).found:
            parts = urlsplit(urljoin(address, link))
            refines_a_filter = "?" in address and parts.path == urlsplit(address).path
            if not refines_a_filter and (kind := _kind_of(parts)) and kind not in followed:
                followed.add(kind)
                waiting.append(parts._replace(fragment="").geturl())
    return pages


def default_of(field):
    """Where a choice is needed and none is made, the first."""
    if field.value() is None and field.field.required and hasattr(field.field, "choices"):
        return next((str(value) for value, _ in field.field.choices), None)
    return field.value()


def launch_pages(client, dataset):
    """Each launch form, and its preview with its defaults."""
    shown = {}
    for slug in launch_slugs():
        page = client.get(f"/admin/launch/{slug}/", {"dataset": dataset})
        form, shown[slug] = page.context["form"], (page.status_code, content_of(page))
        if form.page.preview:
            defaults = {field.name: value for field in form if (value := default_of(field)) is not None}
            response = client.post(f"/admin/launch/{slug}/preview/", defaults)
            shown[f"preview of {slug}"] = (response.status_code, content_of(response))
    return shown


def _kind_of(parts):
    try:
        return (
            None
            if parts.scheme or not parts.query
            else (resolve(parts.path).func, *sorted(dict(parse_qsl(parts.query))))
        )
    except Resolver404:
        return None
