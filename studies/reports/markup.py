"""A report as plain text, whatever system or model wrote it."""

import html
import re
from collections.abc import Iterator

import hl7
import lxml.html
from inscriptis import get_text
from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.model.config import ParserConfig
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from striprtf.striprtf import rtf_to_text

from studies.reports.headings import find_headings
from studies.reports.sentences import wrapped_breaks

_HL7_ESCAPE = re.compile(r"\\(?:[EFHNRST]|X(?:[0-9A-Fa-f]{2})+|\.(?:br|sp|fi|nf|in|ti|sk|ce)(?: ?[+-]?\d)?)\\")
_RTF_TOKEN = re.compile(r"\{\\rtf|\\.|[{}]")
_ESCAPED_BREAK = re.compile(r"(?<!\S)(?P<path>(?:[A-Za-z]:|\\)\\\S*\\\S*\.\w{2,4}\b)|(?:\\r)?\\n|_x000D_\n?")

_BLOCKS = "p|br|div|li|tr|h[1-6]|pre"
_TAG = re.compile(
    rf"</?(?:{_BLOCKS}|html|head|body|title|meta|link|style|script|span|font|a|b|i|u|em|strong|su[bp]|hr|[ou]l|d[ldt]|"
    r"table|tbody|thead|tfoot|td|th|caption|col|colgroup|center|section|article|header|footer|blockquote|img|small|"
    r"mark|code|label|o:p)(?:\s+[\w:-]+\s*=[^<>]*|\s*/?)>|<!--|<!doctype|<\?xml",
    re.I,
)
_BLOCK_TAG = re.compile(rf"<(?:{_BLOCKS})\b", re.I)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,6}|#x[0-9a-fA-F]{1,5});")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BROWSER = ParserConfig(css=CSS_PROFILES["strict"])

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_MARKDOWN.disable(["code", "html_block", "html_inline", "reference", "autolink", "blockquote", "entity"])
_MARKDOWN_SIGN = re.compile(
    r"^ {0,3}(?:#{1,6} +[A-Z*\d]|```|\* +\S)|^[ |:]*-[ |:-]*\|[ |:-]*$"
    r"|(?<![\[\w*])\*{1,3}[^\W\d][^*\n]{0,400}\*(?![*\]]*\])"
    r"|(?<!\w)__[^\W_][^_\n]{0,80}(?<! )__(?!\w)",
    re.M,
)
_PLACEHOLDER = re.compile(r"_{3,}|\[\*\*|\*\*\]|(?<=\d)\*(?=\d)")
_QUOTE_MARK = re.compile(r"^> (?!\d)", re.M)
_BOLD_HEADING = re.compile(r"^( *(?:\d+\. +)?\*\*[A-Z][\w /&]{2,40})(\*\*) *$(?=\n+ *(?!\*\*)\S)", re.M)
_SIGNS = {"+": "Present", "-": "Absent", "–": "Absent", "−": "Absent"}
_ANSWER = re.compile(r"yes|no|none|present|absent|positive|negative", re.I)
_SIDE = re.compile(r"(?:left|right)\b", re.I)


def plain_text(text: str) -> str:
    """Without HL7's escapes, RTF, HTML and Markdown, and with wrapped lines joined.

    A heading becomes a line that ends in a colon, a list's item a line that starts with "- " or its number, and a
    table's row "first cell: other cells". Text that only looks like markup, such as "<5 mm" or "___", stays.
    """
    text = _HL7_ESCAPE.sub(_unescaped, text)
    text = "".join(_without_rtf(text)) if "{\\rtf" in text else text
    text = _ESCAPED_BREAK.sub(lambda found: found["path"] or "\n", text)
    text = re.sub(r"\r\n?", "\n", text)
    if not _TAG.search(text):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if _TAG.search(text):
        text = _without_html(text)
    if _MARKDOWN_SIGN.search(text):
        text = _without_markdown(text)
    return _unwrapped(text.replace("\xa0", " ").strip())


def _unescaped(escape: re.Match[str]) -> str:
    """One escape at a time, since the library drops all that follows a stray backslash."""
    return hl7.Message().unescape(escape[0], {"H": "", "N": ""})


def _without_rtf(text: str) -> Iterator[str]:
    """Each document apart, since the library drops what follows the first, such as an addendum."""
    start = depth = 0
    for token in _RTF_TOKEN.finditer(text):
        if not depth and token[0] == "{\\rtf":
            yield text[start : token.start()]
            start, depth = token.start(), 1
        elif depth and not (depth := depth + token[0].startswith("{") - (token[0] == "}")):
            yield _rtf_document(text[start : token.end()])
            start = token.end()
    yield _rtf_document(text[start:]) if depth else text[start:]


def _rtf_document(rtf: str) -> str:
    lines = rtf_to_text(rtf, errors="replace").encode(errors="replace").decode().split("\n")
    return "\n".join(_row(line.split("|")) if line.endswith("|") else line for line in lines)


def _without_html(text: str) -> str:
    # The parser would take "<carina ... >" for a tag and drop the words inside.
    text = re.sub("<", lambda sign: "<" if _TAG.match(text, sign.start()) else "&lt;", text)
    if not _BLOCK_TAG.search(text):
        text = text.replace("\n", "<br>")
    # Text that was only joined to a document, such as an addendum, keeps its paragraphs.
    text = re.sub(r"(?<=[^>\s]) *\n\n+(?=[^<\s])|</(?:body|html)>", "<br><br>", text, flags=re.I)
    page = lxml.html.document_fromstring(f"<html><body>{_CONTROL.sub(' ', text)}")
    for heading in page.iter("h1", "h2", "h3", "h4", "h5", "h6"):
        _set_lines(heading, [_as_heading(heading.text_content())])
    for table in reversed(list(page.iter("table"))):
        rows = [[_rendered(cell) for cell in row.xpath("td|th")] for row in table.iter("tr")]
        has_header = len(rows) > 1 and table.xpath("(.//tr)[1][th and not(td)]")
        captions = [caption.text_content() for caption in table.iter("caption")]
        _set_lines(table, [*captions, *(_table(rows[0], rows[1:]) if has_header else map(_row, rows))])
    return re.sub(r"(?m)^ *[*+o-] (?=\S)|^ +", lambda indent: "- " if indent[0].strip() else "", _rendered(page))


def _rendered(element: lxml.html.HtmlElement) -> str:
    inside = html.escape(element.text or "") + "".join(lxml.html.tostring(each, encoding=str) for each in element)
    return re.sub(r"\n\s*\n", "\n\n", get_text(f"<div>{inside}</div>", _BROWSER)).strip()


def _set_lines(element: lxml.html.HtmlElement, lines: list[str]) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "pre", "\n".join(lines)


def _without_markdown(text: str) -> str:
    text = _PLACEHOLDER.sub(lambda marks: "".join(f"\\{mark}" for mark in marks[0]), _QUOTE_MARK.sub("", text))
    blocks = SyntaxTreeNode(_MARKDOWN.parse(_BOLD_HEADING.sub(r"\1:\2", text))).children
    lines: list[str] = []
    for block in blocks:
        if lines and not lines[-1].endswith(":"):
            lines.append("")
        lines += _lines_of(block)
    # Models close their emphasis where CommonMark does not, as in "**Heart:**Normal".
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?<!\[)\*\*(?!\])", "", "\n".join(lines)))


def _lines_of(node: SyntaxTreeNode) -> list[str]:
    if node.type == "inline":
        words = (each.content or "\n" * each.type.endswith("break") for each in node.walk() if not each.children)
        return "".join(words).split("\n")
    if node.type == "fence":
        return plain_text(node.content).split("\n")
    if node.type == "table":
        rows = [[" ".join(_lines_of(cell)) for cell in row.children] for part in node.children for row in part.children]
        return _table(rows[0], rows[1:]) or [_row(rows[0])]
    lines = [line for child in node.children for line in _lines_of(child)]
    if node.type == "heading":
        return [*lines[:-1], _as_heading(lines[-1])]
    if node.type == "list_item":
        mark, (first, *rest) = f"{node.info}{node.markup}" if node.info else "-", lines or [""]
        return [f"{mark} {first}", *(f"  {line}" for line in rest)]
    return lines


def _as_heading(words: str) -> str:
    words = " ".join(words.split())
    return f"{words}:" if words[-1:].isalpha() and ":" not in words else words


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    """A row names its finding first. Where it starts with an answer instead, the findings are the columns."""
    if any(cell.strip() == "+" for row in rows for cell in row):  # Otherwise a dash is an empty cell.
        rows = [[_SIGNS.get(cell.strip(), cell) if n < 2 else cell for n, cell in enumerate(row)] for row in rows]
    lines = []
    for row in rows:
        cells = list(zip(header + [""] * len(row), row, strict=False))
        if row and _ANSWER.fullmatch(row[0]):
            lines += [_row([name, cell]) for name, cell in cells]
        elif any(_SIDE.match(name) for name in header[1:]):
            lines += [_row([f"{name} {row[0]}".strip(), cell]) for name, cell in cells[1:]]
        else:
            lines.append(_row(row))
    return lines


def _row(cells: list[str]) -> str:
    first, *others = [cell.strip() for cell in cells if cell.strip(" -–—")] or [""]
    return f"{first.rstrip(':')}: {', '.join(others)}" if others else first


def _unwrapped(text: str) -> str:
    if not (breaks := set(wrapped_breaks(text))):
        return text
    for heading in find_headings(text):
        breaks -= {*range(heading.start - 1, heading.end + 1)}
    return re.sub(r"(?<![ \t])([ \t]*)\n[ \t]*", lambda gap: " " if gap.end(1) in breaks else gap[0], text)
