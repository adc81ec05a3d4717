import pytest

from handraise_models.errors import HandraiseError
from handraise_models.stories.text.language import check_english
from tests.support.stories import FEUD, PLAY, TRUCE


@pytest.mark.parametrize(
    "text",
    [
        FEUD,
        PLAY,
        TRUCE,
        "Tom hit Sam.",
        "I hate ironing. It is a waste of time. I was tired of shirts. I find socks dull.",
    ],
)
def test_it_accepts_english_that_it_would_refuse_in_another_script(text):
    check_english(text, "tale.txt")
    with pytest.raises(HandraiseError, match="does not look like English"):
        check_english("".join(chr(ord(c) + 0x3CF) if c.islower() else c for c in text), "tale.txt")


@pytest.mark.parametrize(
    "text",
    [
        "Marie aimait Pierre, mais on disait au village qu'il ne pensait qu'à son bateau et à la mer.",
        "Anna wusste nicht, was Peter wollte, und so ging sie am Abend allein in den dunklen Wald.",
        "Pedro no quería a Marta, pero ella le esperaba cada noche junto a la puerta de su casa.",
        "Jan was boos op zijn broer, want die was zonder iets te zeggen naar de stad gegaan en kwam niet terug.",
        "Marco guardava i campi e pensava a Lucia, che non era mai tornata dalla città dopo la guerra.",
        "张三和李四是好朋友。",
    ],
)
def test_it_refuses_other_languages(text):
    with pytest.raises(HandraiseError, match=r"tale\.txt does not look like English"):
        check_english(text, "tale.txt")


@pytest.mark.parametrize("text", ["", " \n", "12 -- 34"])
def test_it_refuses_text_without_words(text):
    with pytest.raises(HandraiseError, match="no words"):
        check_english(text, "tale.txt")
