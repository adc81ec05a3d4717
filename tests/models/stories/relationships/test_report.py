from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from handraise_models.stories.relationships.report import render_report
from tests.support.stories import FEUD, TRUCE, needs_parser, story_of

pytestmark = needs_parser


def test_it_shows_the_network_the_arcs_and_their_sentences():
    page = LexborHTMLParser(render_report(story_of(FEUD)))
    assert {name.text() for name in page.css(".network text")} == {"Alice", "Peter", "Crane"}
    assert len(page.css("article .arc")) == 3
    for line in page.css(".network a"):
        article = page.css_first(line.attributes["href"])
        assert line.text().strip().startswith(article.css_first("h3").text())
        quotations = [quotation.text() for quotation in article.css("blockquote span")]
        assert quotations
        assert all(quotation.strip() in FEUD for quotation in quotations)


def test_it_draws_a_pair_that_changes_as_it_ends():
    page = LexborHTMLParser(render_report(story_of(TRUCE)))
    assert page.css(".network a.friendly .turn")
    assert page.css_first("article b").text() == "Hostile, then friendly."
    assert [quotation.attributes["class"] for quotation in page.css("blockquote")] == 2 * ["hostile"] + 2 * ["friendly"]


def test_it_asserts_no_turn_that_it_cannot_quote():
    page = LexborHTMLParser(render_report(story_of(TRUCE.replace(".", "?", 10))))
    assert "It may turn" in page.css_first("article p").text()
    assert not page.css(".turn")


def test_it_keeps_the_storys_text_as_text_and_loads_nothing():
    story = story_of("Tom attacked Mary with a <img src=x> stick. Mary hated Tom.")
    page = LexborHTMLParser(render_report(replace(story, title="<script>1</script>")))
    assert page.css_first("h1").text() == "<script>1</script>"
    assert "<img src=x>" in page.css_first("article").text()
    assert not page.css("script, img, link, [src]")
