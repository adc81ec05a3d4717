"""The command that runs the demo."""

import tempfile

import click

from handraise.cli.serve import listening, port_option, run_dashboard
from handraise.demo.stage import staged
from handraise_worker.installation import open_installation
from handraise_worker.settings import Settings


@click.command()
@port_option
def demo(port: int) -> None:
    """Run the dashboard on an invented course, served by a small local forum. Nothing is kept afterwards."""
    with listening("127.0.0.1", port) as (listener, address), tempfile.TemporaryDirectory(prefix="handraise-") as home:
        # None of a real installation's settings apply, so the demo cannot touch its database or send mail.
        app = open_installation(Settings(home=home, base_url=address, private_hosts="127.0.0.1"))
        with staged(app) as token:
            run_dashboard(app, listener, f"The demo's course is invented. Open {address}/demo/{token}")
        app.db.close()
