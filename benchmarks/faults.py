"""Breaks a real installation many times over while posts arrive, and checks that nothing is lost."""

import sys
import tempfile
import time
from itertools import cycle, islice

import click

from benchmarks.measure import print_table
from tests.support.deployment import Deployment, Production
from tests.support.faults import KILLS, LEASE_SECONDS, OUTSIDE_FAULTS, PRODUCTION_FAULTS, Trial
from tests.support.unreliable import UnreliableMailbox


@click.command(help=__doc__)
@click.option("--faults", default=100, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--embedded", is_flag=True, help="One server on SQLite, in place of the production processes.")
def main(faults: int, seed: int, embedded: bool) -> None:
    kind, menu = (Deployment, KILLS + OUTSIDE_FAULTS) if embedded else (Production, PRODUCTION_FAULTS)
    with (
        tempfile.TemporaryDirectory() as folder,
        UnreliableMailbox() as mailbox,
        kind(folder, smtp_url=mailbox.url, lease_seconds=LEASE_SECONDS) as deployment,
        Trial(deployment, mailbox, seed, n_forums=4, unannounced=True, outage_seconds=(0.3, 3)) as trial,
    ):
        started = time.monotonic()
        for fault in trial.chance.sample(list(islice(cycle(menu), faults)), faults):
            click.echo(f"{time.monotonic() - started:5.0f} s  {fault.__name__}", err=True)
            trial.strike(fault)
        last_fault = time.monotonic()
        problems = trial.settle(seconds=600)
        settling = time.monotonic() - last_fault
    print_table("Faults", ["Fault", "Times"], sorted(trial.struck.items()))
    outcome = [
        ("Changes on the forums", trial.students.changes),
        ("Digests due", len(trial.readers)),
        ("Repeats after an interrupted send", trial.repeats),
        ("Seconds of faults", round(last_fault - started)),
        ("Seconds until the store equalled the forums", round(settling)),
        ("Starts that found no database, and were repeated", len(deployment.unasked_exits)),
        ("Problems left (target: 0)", len(problems)),
    ]
    print_table("Outcome", ["Measure", "Result"], outcome)
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
