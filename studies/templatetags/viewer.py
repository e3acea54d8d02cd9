"""The viewer on a page: `{% viewer_assets %}` in the head, and `{% viewer study %}` in a box that it fills.

A page adds its own keys to the list under `?` with, anywhere in it:

    <template data-keys="Reading"><dt><kbd>Enter</kbd></dt><dd>Next case</dd></template>

Any element with the attribute `data-show-keys` opens that list when it is clicked.
"""

from collections.abc import Sequence
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join

from studies.images.panes import Pane, panes_of
from studies.models import Study

register = template.Library()

Shown = Study | Sequence[Pane] | None


@register.simple_tag
def viewer_assets() -> str:
    return format_html(
        '<link rel="stylesheet" href="{}"><script type="module" src="{}"></script>',
        static("css/viewer.css"),
        static("viewer/viewer.js"),
    )


@register.inclusion_tag("images/viewer.html")
def viewer(shown: Shown, linked: bool = False, marking: bool = False, single: bool = False) -> dict[str, Any]:
    """Linked panes share window, zoom, pan and orientation. With `marking`, a reader can draw boxes and points."""
    panes = _panes(shown)
    options = {"linked": linked, "marking": marking, "single": single}
    return options | {"panes": panes, "has_heat_maps": any(pane.heat_maps for pane in panes)}


@register.simple_tag
def viewer_prefetch(shown: Shown) -> str:
    """The viewer fetches these images once its own are shown."""
    return format_html_join("", '<template data-prefetch="{}"></template>', ([pane.url] for pane in _panes(shown)))


def _panes(shown: Shown) -> Sequence[Pane]:
    return panes_of(shown) if isinstance(shown, Study) else shown or []
