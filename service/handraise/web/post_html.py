"""A post as HTML that is safe to show: no scripts, styles or requests, with the words that counted marked."""

import re
from collections.abc import Sequence
from html import unescape
from urllib.parse import urljoin

import nh3
from markupsafe import Markup, escape

from handraise_models.plain import web_link
from handraise_models.threads import Post

_TAGS = set(
    "a b blockquote br code dd del dl dt em hr i img kbd li ol p div pre s strong sub sup "
    "table tbody td th thead tr u ul h1 h2 h3 h4 h5 h6".split()
)
# Parsing is quadratic in nesting and in one tag's attributes, so a larger post is shown as its plain text.
_MAX_LENGTH, _MAX_TAGS = 50_000, 2000
# These read only nh3's output, where every attribute is in double quotes and every other `<` is escaped.
_TAG = re.compile(r'(<(?:[^>"]|"[^"]*")*+>)')
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"')
_HEADING = re.compile(r"<(/?)h[1-6]>")
# From Thai onward, scripts mostly have no spaces, and so no word boundary to look for.
_SPACED_LETTER = r"(?=[\0-\u0dff])\w"
# Pictures that the forum adds to quotes and link previews.
_ORNAMENTS = {"avatar", "site-icon", "thumbnail"}
_LINK = '<a href="{}" rel="noopener noreferrer" target="_blank">{}</a>'


def post_html(post: Post, words: Sequence[str], page_url: str | None) -> Markup:
    pattern = _pattern(words)
    if not post.html or len(post.html) > _MAX_LENGTH or post.html.count("<") > _MAX_TAGS:
        return Markup('<p class="plain">{}</p>').format(_marked(post.text, pattern))
    parts, in_link = [], False
    for place, part in enumerate(_TAG.split(_sanitised(post.html, web_link(post.url or page_url)))):
        if place % 2 == 0:
            parts.append(str(_marked(unescape(part), pattern)))
        elif part.startswith("<img"):
            parts.append(str(_image_as_link(part, in_link)))
        else:
            in_link = part.startswith("<a ") or (in_link and part != "</a>")
            # The page's own headings stay its outline.
            parts.append(_HEADING.sub(lambda tag: "</b></p>" if tag[1] else "<p><b>", part))
    return Markup("".join(parts))


def _sanitised(html: str, base: str | None) -> str:
    def absolute(tag: str, attribute: str, value: str) -> str | None:
        if attribute not in ("href", "src"):
            return value
        try:
            return web_link(urljoin(base or "", value.strip()))
        except ValueError:
            return None

    return nh3.clean(
        html,
        tags=_TAGS,
        attributes={"*": set(), "a": {"href"}, "img": {"src", "alt", "class"}},
        attribute_filter=absolute,
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _image_as_link(tag: str, in_link: bool) -> Markup:
    attributes = {name: unescape(value) for name, value in _ATTRIBUTE.findall(tag)}
    if _ORNAMENTS.intersection(attributes.get("class", "").split()):
        return Markup()
    alt = attributes.get("alt", "").strip()
    if re.fullmatch(r":[\w+:-]+:", alt):  # An emoji, which forums draw as an image.
        return escape(alt)
    label = f"[image: {alt}]" if alt else "[image]"
    return Markup(_LINK).format(attributes["src"], label) if "src" in attributes and not in_link else escape(label)


def _pattern(words: Sequence[str]) -> re.Pattern[str] | None:
    if not words:
        return None
    whole = f"(?<!{_SPACED_LETTER})(?:{'|'.join(map(re.escape, words))})(?!{_SPACED_LETTER})"
    anywhere = (re.escape(word) for word in words if not re.match(_SPACED_LETTER, word))
    return re.compile(f"({'|'.join([whole, *anywhere])})", re.IGNORECASE)


def _marked(text: str, pattern: re.Pattern[str] | None) -> Markup:
    pieces = pattern.split(text) if pattern else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if at % 2 else piece for at, piece in enumerate(pieces)
    )
