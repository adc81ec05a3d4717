"""Posts that a site took over from older forum software can still hold their quotations as `[quote]` tags."""

import re

_TAG = re.compile(r"</?code\b|\[/quote\]|\[quote(?:=[^\[\]<>]{0,200})?\]", re.IGNORECASE)
_SOURCE = re.compile(r'\[quote=(?:&quot;|["“”])?([\w. -]+)(?:, post:(\d+), topic:(\d+))?', re.IGNORECASE)
_CLOSING = "</blockquote></aside>"


def with_quotes_cooked(html: str) -> str:
    """Each pair of tags as Discourse's own markup. One in code, or with no partner, stays as it was written."""
    parts: list[str] = []
    unclosed: list[int] = []
    end, in_code = 0, False
    for match in _TAG.finditer(html):
        tag = match[0].lower()
        parts += html[end : match.start()], match[0]
        end = match.end()
        if tag.startswith("<"):
            in_code = tag == "<code"
        elif in_code:
            continue
        elif tag != "[/quote]":
            unclosed.append(len(parts) - 1)
        elif unclosed:
            opening = unclosed.pop()
            parts[opening], parts[-1] = _opening(parts[opening]), _CLOSING
    return "".join([*parts, html[end:]])


def _opening(tag: str) -> str:
    if not (source := _SOURCE.match(tag)):
        return '<aside class="quote"><blockquote>'
    username, post, topic = source.groups(default="")
    return (
        f'<aside class="quote" data-post="{post}" data-topic="{topic}"><div class="title">{username}:</div><blockquote>'
    )
