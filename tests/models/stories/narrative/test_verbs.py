import pytest

from handraise_models.stories.narrative.verbs import is_quoted, times_of
from tests.support.narratives import parsed
from tests.support.stories import needs_parser

pytestmark = needs_parser


@pytest.mark.parametrize(
    ("date", "kinds"),
    [
        ("on Friday", {"weekday", "this day"}),
        ("on Thursday", {"weekday", "day before"}),
        ("on Saturday", {"weekday", "day after"}),
        ("in 1997", {"year", "year before"}),
        ("in March 1956", {"year", "earlier year", "month"}),
    ],
)
def test_a_date_is_read_against_the_one_that_the_text_opens_with(date, kinds):
    (parse,) = parsed(f"The court met on Friday, in 1998. The judge resigned {date}.")
    assert set(times_of(parse, parse.words.index("resigned"))) == kinds


@pytest.mark.parametrize("marks", ['""', "“”", ("``", "''")])
def test_it_knows_a_quotation_by_any_marks(marks):
    (parse,) = parsed(f"{marks[0]}We won,{marks[1]} she said.")
    assert [is_quoted(parse, parse.words.index(verb)) for verb in ("won", "said")] == [True, False]
