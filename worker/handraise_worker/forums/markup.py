"""A post's HTML as plain text: the writer's own words, and whom they quote and mention."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

IMAGE = "[image]"

# HTML parsing is quadratic in nesting and in one tag's attributes. Parsing a thousand tags at a time, and
# dropping the attributes of an enormous tag, keeps it linear.
_PIECE = re.compile(r"(?:<[^<]*+|[^<]++){1,1000}+")
_ENORMOUS_TAG = re.compile(r"<([a-zA-Z]\w*+)\s[^<>]{4000,}+>")

_PARAGRAPH_EDGE = re.compile(r"<(?=/?(?:p|div|pre|h[1-6]|[uod]l|table|blockquote|aside|details|summary|hr)\b)", re.I)
_LINE_START = re.compile(r"(<(?:br|li|tr|d[dt])\b[^<>]*+>)\n?", re.I)
_CELL_END = re.compile(r"<(?=/t[dh]>)", re.I)
_MORE_THAN_PARAGRAPHS = re.compile(r"<(?!/?p>)")
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n)++")

_NOT_OWN_WORDS = "blockquote, aside.quote, script, style, svg, .lightbox .meta"


@dataclass(frozen=True)
class Quote:
    """Where a quotation says that it comes from. Any part may be empty."""

    topic: str
    post: str
    username: str


@dataclass
class Words:
    text: str = ""
    quotes: list[Quote] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    """Usernames or user ids, as the platform writes them. Those inside quotations are left out."""


def html_to_text(html: str) -> str:
    """Paragraphs and code are kept, quotations dropped and images noted."""
    return read_html(html).text


def read_html(html: str) -> Words:
    words = Words()
    html = _ENORMOUS_TAG.sub(r"<\1>", html)
    text = "".join(_read_piece(piece, words) for piece in _PIECE.findall(html))
    words.text = _BLANK_LINES.sub("\n\n", text.replace("\xa0", " ")).strip()
    return words


def _read_piece(html: str, words: Words) -> str:
    # Most posts are bare paragraphs, and searching them for anything else costs more than parsing does.
    is_rich = _MORE_THAN_PARAGRAPHS.search(html)
    if is_rich:
        html = _CELL_END.sub(" <", _with_line_breaks(html))
    html = _PARAGRAPH_EDGE.sub("\n\n<", html)
    body = LexborHTMLParser(f"<body>{html}".encode(errors="replace")).body
    if body is None:
        return ""
    if is_rich:
        _keep_own_words(body, words)
    return body.text()


def _with_line_breaks(html: str) -> str:
    # A pattern that took in the space before a tag would be tried at every character.
    parts = _LINE_START.split(html)
    parts[:-1:2] = [f"{before[:-1] if before[-1:].isspace() else before}\n" for before in parts[:-1:2]]
    return "".join(parts)


def _keep_own_words(body: LexborNode, words: Words) -> None:
    # Innermost first, so that no node is touched after its ancestor has gone.
    for node in reversed(body.css(_NOT_OWN_WORDS)):
        if node.tag == "aside" and not _is_quoted(node):
            words.quotes.insert(0, _source_of(node))
        node.decompose()
    for node in reversed(body.css("aside.onebox, img, a.mention, span[data-mention]")):
        if node.tag == "aside":
            node.replace_with(_previewed_link(node))
        elif node.tag == "img":
            is_emoji = "emoji" in (node.attrs.get("class") or "")
            node.replace_with((node.attrs.get("alt") or " ") if is_emoji else IMAGE)
        else:
            words.mentions.insert(0, node.attrs.get("data-mention") or node.text().strip().removeprefix("@"))


def _is_quoted(node: LexborNode) -> bool:
    return node.parent is not None and node.parent.tag == "blockquote"


def _source_of(quote: LexborNode) -> Quote:
    title = quote.css_first(".title")
    username = quote.attrs.get("data-username") or (title.text().strip().removesuffix(":") if title else "")
    return Quote(quote.attrs.get("data-topic") or "", quote.attrs.get("data-post") or "", username)


def _previewed_link(preview: LexborNode) -> str:
    """The writer only pasted an address: the preview's words are another site's."""
    link = preview.css_first("a[href]")
    return f"{link.attrs.get('href') if link else ''}\n"
