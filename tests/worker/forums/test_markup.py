from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handraise_worker.forums.markup import Quote, html_to_text, read_html


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One<br>\ntwo</p>\n<p>Th<b>ree</b>&nbsp;&amp; four</p>", "One\ntwo\n\nThree & four"),
        ("<p>Try</p><pre><code>if a &lt; b:\n    go()</code></pre>", "Try\n\nif a < b:\n    go()"),
        ("<ul>\n<li>a</li>\n<li>b</li></ul><table><tr><td>1</td><td>2</td></tr></table>", "a\nb\n\n1 2"),
        ("<blockquote><p>Theirs</p></blockquote>Mine<script>run()</script><style>p{}</style>", "Mine"),
        ('See <img src="a.png"> <img class="emoji" alt=":cry:">', "See [image] :cry:"),
        ('<a class="lightbox"><img src="a.png"><div class="meta">a.png 3 KB</div></a>', "[image]"),
        ('<aside class="onebox"><a href="https://example.edu/">Their title</a></aside>', "https://example.edu/"),
        (f'<img src="data:image/png;base64,{"A" * 9000}">', "[image]"),
        ("", ""),
    ],
    ids=lambda value: value[:20],
)
def test_it_keeps_the_writers_own_words(html, text):
    assert html_to_text(html) == text


def test_it_finds_whom_the_writer_quotes_and_mentions():
    inner = '<aside class="quote" data-post="1"></aside><a class="mention">@cy</a>'
    words = read_html(
        f'<aside class="quote" data-username="ana" data-post="2" data-topic="9">'
        f"<blockquote>{inner}</blockquote></aside>"
        '<p><a class="mention" href="/u/ben">@Ben</a> <span data-mention="12">@Di</span> <code>@Override</code></p>'
    )
    assert (words.quotes, words.mentions) == ([Quote("9", "2", "ana")], ["Ben", "12"])


@pytest.mark.parametrize("tag", ["<div>", "<ul><li>", "<b>", "<span data-mention=1>"])
def test_it_reads_through_any_nesting(tag):
    assert html_to_text(f"first{tag * 20_000} last").split() == ["first", "last"]


@settings(max_examples=50)
@given(st.text(st.characters(exclude_categories=["C", "Z"])))
def test_escaped_text_comes_back_unchanged(text):
    assert html_to_text(f"<p>{escape(text)}</p>") == text
