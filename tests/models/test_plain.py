import pytest

from handraise_models.plain import printable, storable, web_link


def test_it_prints_one_line_that_cannot_steer_a_terminal():
    assert printable("a\r\nb\x1b[2J\x9b\u202e问题\u2028").split() == ["a", "b", "[2J", "问题"]


def test_it_prints_what_is_left_of_a_file_name_in_another_encoding():
    assert printable("caf\udce9").encode() == b"caf "


def test_it_stores_no_nul_or_lone_surrogate():
    assert storable("a\0b\ud800问") == "a\ufffdb?问"


@pytest.mark.parametrize("url", [None, "javascript:alert(1)", " javascript:alert(1)", "data:text/html,x", "//host"])
def test_it_links_only_to_web_pages(url):
    assert web_link(url) is None
    assert web_link("HTTPS://forum.example.edu/t/1") == "HTTPS://forum.example.edu/t/1"
