from base64 import b64encode
from typing import TYPE_CHECKING, Any

from django import template
from django.utils.html import format_html
from django.utils.text import slugify

if TYPE_CHECKING:
    from evaluation.charts import Chart

register = template.Library()


@register.filter
def estimate(figure: Any, style: str = "") -> str:
    """An Estimate, or its JSON, with its interval. The styles are `percent`, `signed`, `seconds` and `count`."""
    parts = figure if isinstance(figure, dict) else vars(figure)
    if parts["value"] is None:
        return format_html('<span class="undefined">undefined <small>{}</small></span>', parts.get("reason", ""))
    pattern = {"": ".3f", "percent": ".1%", "signed": "+.3f", "seconds": ",.0f", "count": ",.0f"}[style]
    value, low, high = (format(parts[key] or 0, pattern).replace("-", "−") for key in ("value", "low", "high"))
    value += " s" * (style == "seconds")
    if parts["low"] is None:
        return format_html('<span class="estimate">{}</span>', value)
    return format_html(
        '<span class="estimate">{} <small>[{}, {}]</small></span>', value, low.rstrip("%"), high.rstrip("%")
    )


@register.filter
def chance(probability: float) -> str:
    """In whole per cent, without ever claiming certainty."""
    return "> 99%" if probability > 0.99 else "< 1%" if probability < 0.01 else f"{probability:.0%}"


@register.simple_tag
def chart(chart: "Chart") -> str:
    return format_html(
        '<figure class="chart"><img src="{source}" alt="{description}">'
        '<a href="{source}" download="{name}.svg" aria-label="Download as SVG: {description}">SVG</a></figure>',
        source=f"data:image/svg+xml;base64,{b64encode(chart.svg.encode()).decode()}",
        description=chart.description,
        name=slugify(chart.description)[:60],
    )
