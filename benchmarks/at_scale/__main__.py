"""Pages, the API, small jobs and commands in a course of a million posts, beside one of a thousand threads."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.at_scale import answers, one_post, pages
from benchmarks.at_scale.sites import SMALL, build_all, environment_of, opened
from tests.support.postgres import Postgres


@click.command(help=__doc__)
@click.option("--threads", default=100_000, show_default=True, help="The large course's, of 10 posts each.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the SQLite courses in this folder for next time.")
@click.option("--postgres", metavar="URL", help="Keep the PostgreSQL courses on this server.")
def main(threads: int, keep: Path | None, postgres: str | None) -> None:
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = {
            "SQLite": None,
            "PostgreSQL": postgres or stack.enter_context(Postgres(durable=True)).url("postgres"),
        }
        build_all([threads, SMALL], folder, servers.values())
        for database, server in servers.items():
            with (
                opened(environment_of(SMALL, folder, server)) as small,
                opened(environment_of(threads, folder, server)) as large,
            ):
                for part in (pages, one_post, answers):
                    part.print_figures(database, threads, small, large)


if __name__ == "__main__":
    main()
