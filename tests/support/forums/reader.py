"""Reads a local site through its real connector, with a new connector for each run, as the sync job does."""

from contextlib import contextmanager

from handraise_models.waits import open_waits
from handraise_worker.forums.registry import CONNECTORS
from handraise_worker.http import ForumClient
from tests.support.forums.canvas import CanvasSite
from tests.support.forums.discourse import DiscourseSite
from tests.support.forums.ed import EdSite
from tests.support.forums.moodle import MoodleSite
from tests.support.forums.openedx import OpenEdxSite

SITES = {site.platform: site for site in (DiscourseSite, OpenEdxSite, CanvasSite, MoodleSite, EdSite)}


def local_client(**options):
    return ForumClient(["127.0.0.1"], **{"sleep": lambda seconds: None, **options})


class Reader:
    def __init__(self, site, access=None):
        self.site = site
        self.access = access or site.access()
        self.complete = None

    @contextmanager
    def connector(self):
        with local_client() as client:
            yield CONNECTORS[self.site.platform](client, self.access)

    def survey(self):
        with self.connector() as connector:
            return connector.survey()

    def listing(self, *, sweep=True):
        listed, cursor, self.complete = {}, None, True
        while True:
            with self.connector() as connector:
                page = connector.list_threads(cursor, sweep=sweep)
            listed |= {row.id: row for row in page.threads}
            self.complete &= page.complete
            if (cursor := page.next) is None:
                return listed

    def read(self, listed):
        with self.connector() as connector:
            return connector.read_thread(listed)

    def thread(self, thread_id):
        """With the survey's word on staff applied, as the store applies it."""
        thread = self.read(self.listing()[thread_id])
        staff = {person.id for person in self.survey().people if person.staff}
        for post in thread.posts:
            if post.author in staff:
                post.role = "staff"
        return thread

    def waiting(self, thread_id):
        return [wait.latest.text for wait in open_waits(self.thread(thread_id))]
