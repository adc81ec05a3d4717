"""Commands that run the dashboard."""

import gc
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from signal import SIGTERM, signal
from urllib.parse import urlsplit

import click
import waitress
from msgspec.structs import replace

from handraise.cli.context import check_ready_for_jobs
from handraise.cli.output import say
from handraise.web import create_app
from handraise_models.errors import HandraiseError
from handraise_store import accounts, answers, tokens
from handraise_store.database import DatabaseUnavailable
from handraise_worker.installation import Installation, open_installation
from handraise_worker.logs import start_logging
from handraise_worker.runners.embedded import EmbeddedRunner
from handraise_worker.runners.tick import start_ticking
from handraise_worker.settings import read_settings

_THREADS = 8
_MAX_REQUEST_BYTES = 2**31 + 2**20

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port; 0 takes a free one."
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
def serve(host: str, port: int) -> None:
    """Run the dashboard. Unless HANDRAISE_BROKER_URL is set, it also polls, trains and sends mail."""
    settings = read_settings(os.environ)
    with listening(host, port) as (listener, address):
        app = open_installation(replace(settings, base_url=settings.base_url or address))
        check_ready_for_jobs(app)
        with app.db.write() as session:
            if accounts.has_users(session):
                greeting = f"handraise is at {app.settings.site}"
            else:
                token = tokens.issue(session, tokens.Purpose.SETUP, None, app.now())
                greeting = f"Create the first admin's account at {app.settings.site}/setup/{token}"
        run_dashboard(app, listener, greeting)


@contextmanager
def listening(host: str, port: int) -> Iterator[tuple[socket.socket, str]]:
    """The socket and its address. It is opened first, so that a port in use stops the command before any work."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise HandraiseError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port.") from error
    name = "127.0.0.1" if host in ("0.0.0.0", "") else "[::1]" if host == "::" else f"[{host}]" if is_ipv6 else host
    signal(SIGTERM, lambda number, frame: sys.exit())
    with listener:
        yield listener, f"http://{name}:{listener.getsockname()[1]}"


def run_dashboard(app: Installation, listener: socket.socket, greeting: str) -> None:
    start_logging()
    server = waitress.create_server(
        create_app(app),
        sockets=[listener],
        threads=_THREADS,
        ident="handraise",
        url_prefix=urlsplit(app.settings.site).path,
        max_request_body_size=_MAX_REQUEST_BYTES,
        asyncore_use_poll=True,
        # The app decides how many proxies to believe, from HANDRAISE_PROXIES.
        clear_untrusted_proxy_headers=False,
    )
    ticking = None if app.settings.broker_url else start_ticking(app, EmbeddedRunner(app))
    gc.freeze()  # Or a full collection of the imported modules stalls a request now and then.
    threading.Thread(target=_read_answers_ahead, args=[app], daemon=True).start()
    say(greeting)
    server.run()
    if ticking:
        ticking.shutdown()


def _read_answers_ahead(app: Installation) -> None:
    with suppress(DatabaseUnavailable):  # The first thread page then reads them.
        answers.read_ahead(app.db)
