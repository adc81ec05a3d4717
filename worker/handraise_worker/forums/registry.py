"""The live platforms, by name."""

import re

from handraise_worker.forums.canvas.live import Canvas
from handraise_worker.forums.connector import Connector
from handraise_worker.forums.discourse.live import Discourse
from handraise_worker.forums.ed.live import Ed
from handraise_worker.forums.moodle.live import Moodle
from handraise_worker.forums.openedx.live import OpenEdx

CONNECTORS: dict[str, type[Connector]] = {
    connector.name: connector for connector in (Discourse, OpenEdx, Canvas, Moodle, Ed)
}

# The first match wins: a path that only one platform has says more than a word in the host's name.
_SIGNS = (
    ("ed", r"^(https?://)?([^/]*\.)?edstem\.org(/|$)|/(us|au|eu)/courses/\d+|/courses/\d+/discussion(/|$)"),
    ("openedx", r"(course|ccx)-v1(:|%3a)"),
    ("moodle", r"/course/view\.php|/mod/forum/"),
    ("canvas", r"/courses/\d+([/?#]|$)"),
    ("discourse", r"/[ct]/([^/]+/)+\d+|/(latest|categories)/?$"),
    ("canvas", r"instructure\.com|canvas"),
    ("moodle", r"moodle"),
    ("discourse", r"discourse"),
)


def guess_platform(url: str) -> str | None:
    """The platform that an address looks like, judged by its spelling alone."""
    return next((name for name, sign in _SIGNS if re.search(sign, url.strip(), re.IGNORECASE)), None)
