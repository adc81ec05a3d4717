import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from handraise.web.post_html import post_html
from tests.support.threads import student

PAGE = "https://forum.example.edu/t/1"
PIECES = [
    *"<p> </p> <a </a> <img <svg> <math> <table> <td> <script> </script> <style> <noscript> <textarea> <form>".split(),
    *"<!-- --> <![CDATA[ > < \" ' = & &lt; &quot; word </li></ol> <h1> <iframe".split(),
    *[" href=", " src=", " alt=", " onerror=", " style=", "javascript:x", "https://x.example/", " "],
]


def shown(html, words=()):
    return str(post_html(student(1, html=html), words, PAGE))


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join))
def test_it_leaves_nothing_that_runs_or_loads(html):
    for node in LexborHTMLParser(shown(html, ["word", "href", "lt"])).css("body *"):
        assert node.tag in {"p", "a", "b", "mark", "table", "tbody", "tr", "td"}
        assert set(node.attributes) <= {"href", "rel", "target"}
        assert node.attributes.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    ("html", "text", "links"),
    [
        ('<img src="/uploads/a.png" alt="plot">', "[image: plot]", ["https://forum.example.edu/uploads/a.png"]),
        ('<a href="/big.png"><img src="/small.png"></a>', "[image]", ["https://forum.example.edu/big.png"]),
        ('<img src="data:image/png;base64,AAAA">', "[image]", []),
        ('<img src="/smile.png" alt=":smile:">', ":smile:", []),
        ('<img src="/ana.png" class="avatar">ana:', "ana:", []),
        ('<a href="http://[broken">here</a>', "here", []),
    ],
)
def test_it_turns_images_into_links(html, text, links):
    page = LexborHTMLParser(shown(html))
    assert (page.body.text(), [link.attributes["href"] for link in page.css("a[href]")]) == (text, links)


def test_it_marks_whole_words_in_any_script():
    assert (
        shown("<p>Quiz &amp; quizzes, amp</p>", ["quiz", "amp"])
        == "<p><mark>Quiz</mark> &amp; quizzes, <mark>amp</mark></p>"
    )
    assert shown("<p>作业不能提交quiz</p>", ["提", "quiz"]) == "<p>作业不能<mark>提</mark>交<mark>quiz</mark></p>"


def test_it_shows_plain_and_enormous_posts_as_text():
    for html in (None, "<div>" * 100_000):
        assert str(post_html(student(1, text="a <b> c", html=html), [], PAGE)) == '<p class="plain">a &lt;b&gt; c</p>'
