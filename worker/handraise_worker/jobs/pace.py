"""Spaces out requests to a forum host, across every course and process that uses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import sleep

from handraise_store import hosts
from handraise_worker.forums.canvas.oauth import developer_key
from handraise_worker.forums.connector import Access, Connector
from handraise_worker.forums.errors import Throttled
from handraise_worker.forums.registry import CONNECTORS
from handraise_worker.http import ForumClient
from handraise_worker.installation import Installation
from handraise_worker.network import is_loopback
from handraise_worker.wording import duration

_PATIENCE_ONCE_STARTED = timedelta(minutes=2)
"""A poll may take several requests, and on a busy host would never end if it gave up its turn half-way."""


@contextmanager
def open_forum(app: Installation, platform: str, access: Access, patience: timedelta) -> Iterator[Connector]:
    """A connector whose requests wait their turn.

    `Throttled` is raised when the first turn, or the end of a pause that the host asked for, is beyond `patience`.
    """
    connector = CONNECTORS[platform]
    if platform == "canvas":
        access.developer_key = developer_key(app.settings, access.url)
    # The platforms' limits protect other people's servers; one on this machine only needs its Retry-After obeyed.
    rate = app.settings.requests_per_minute or (None if is_loopback(access.url) else connector.requests_per_minute)
    pace = _Pace(app, timedelta(minutes=1) / rate if rate else None, patience)
    with ForumClient(app.settings.trusted_hosts, pace) as client:
        try:
            yield connector(client, access)
        except Throttled as throttled:
            if pace.host_asked:
                with app.db.write() as session:
                    hosts.block(session, pace.host_asked, app.now(), app.now() + throttled.retry_after)
            raise


class _Pace:
    def __init__(self, app: Installation, spacing: timedelta | None, patience: timedelta) -> None:
        self.app, self.spacing, self.patience = app, spacing, patience
        self.host_asked: str | None = None
        self._patience_in_line = patience

    def __call__(self, host: str) -> None:
        self.host_asked = None
        now = self.app.now()
        with self.app.db.read() as session:
            wait, limit = (hosts.blocked_until(session, host) or now) - now, self.patience
        if self.spacing and wait <= limit:
            limit = self._patience_in_line
            with self.app.db.write() as session:
                wait = hosts.book_request(session, host, now, self.spacing, limit)
        if wait > limit:
            raise Throttled(f"{host} may not be asked again for {duration(wait)}: it limits how fast we read.", wait)
        sleep(max(wait.total_seconds(), 0))
        self.host_asked, self._patience_in_line = host, max(self.patience, _PATIENCE_ONCE_STARTED)
