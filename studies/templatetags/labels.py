from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.reports.sections import MAX_REPORT_CHARACTERS

register = template.Library()


@register.simple_tag
def highlighted(text: str) -> SafeString:
    """The text, with the words behind each of the rule labeler's labels marked."""
    vocabulary = site_vocabulary()
    mentions = read_report(text, vocabulary=vocabulary).statements if len(text) <= MAX_REPORT_CHARACTERS else []
    groups: list[list] = []
    for mention in sorted(mentions, key=lambda mention: mention.start):
        if groups and mention.start < max(other.end for other in groups[-1][-8:]):
            groups[-1].append(mention)
        else:
            groups.append([mention])
    pieces, done = [], 0
    for group in groups:
        start, end = group[0].start, max(mention.end for mention in group)
        title = "; ".join(dict.fromkeys(f"{vocabulary.name(m.subtype)}: {m.certainty}" for m in group))
        mark = format_html('<mark class="mention {}" title="{}">{}</mark>', group[0].certainty, title, text[start:end])
        pieces += [text[done:start], mark]
        done = end
    return format_html_join("", "{}", ((piece,) for piece in [*pieces, text[done:]]))
