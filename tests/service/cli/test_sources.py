from tests.support.commands import run
from tests.support.forums.ed import EdSite


def test_connecting_without_a_token_says_where_it_goes(tmp_path):
    with EdSite() as site:
        result = run("connect", "stats", "--url", site.course_url, HANDRAISE_HOME=str(tmp_path))
    assert (result.exit_code, site.requests) == (2, [])
    assert "Ed Discussion needs a token. Give it in HANDRAISE_FORUM_TOKEN." in result.stderr
