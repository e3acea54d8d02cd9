import re

import pytest
from django.core.management import get_commands, load_command_class
from django.utils.text import slugify

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors_of(page):
    return {slugify(heading) for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (file, anchor)


def test_the_examples_use_commands_and_flags_that_exist():
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    examples = re.findall(r"(?:^ *|`)(?:overread|\./run) (?!test\b)([a-z_]+)([^`#\n]*)", text, re.MULTILINE)
    assert len(examples) > 100
    for name, arguments in examples:
        usage = load_command_class(get_commands()[name], name).create_parser("overread", name).format_help()
        assert set(re.findall(r"--[a-z-]+", arguments)) <= set(re.findall(r"--[a-z-]+", usage)), (name, arguments)
