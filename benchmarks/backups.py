"""Backing up an invented course from SQLite and restoring it, at two sizes, beside SQLite's own dump."""

import gzip
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from benchmarks.measure import HANDRAISE, best_of, print_table, run_process
from tests.support.postgres import Postgres


def dump(database: Path, target: Path) -> None:
    with closing(sqlite3.connect(database)) as connection, gzip.open(target, "wt", compresslevel=3) as file:
        file.writelines(connection.iterdump())


def measured(folder: Path, postgres: Postgres, threads: int) -> list[str]:
    course, backup, home = folder / "course.jsonl", folder / "backup", {"HANDRAISE_HOME": str(folder)}
    run_process([sys.executable, "-m", "benchmarks.large_course", course, "--threads", threads])
    run_process([HANDRAISE, "import", "course", course], home)
    shared = {"HANDRAISE_DATABASE_URL": postgres.url(postgres.create_database()), "HANDRAISE_SECRET_KEY": "k" * 32}
    runs = [
        run_process([HANDRAISE, "backup", backup], home),
        run_process([HANDRAISE, "restore", backup], {"HANDRAISE_HOME": str(folder / "restored")}),
        run_process([HANDRAISE, "restore", backup], home | shared),
    ]
    peer = best_of(partial(dump, folder / "handraise.db", folder / "dump"), repeats=1)
    times = [f"{run.seconds:.1f} s, {run.peak_megabytes:.0f} MB" for run in runs]
    sizes = [f"{path.stat().st_size / 1e6:.0f} MB" for path in (folder / "handraise.db", backup)]
    return [f"{threads:,}", *sizes, f"{peer:.1f} s", *times]


@click.command(help=__doc__)
@click.option("--threads", default=10_000, show_default=True, help="The larger size. A thread has ten posts.")
def main(threads: int) -> None:
    rows = []
    with Postgres(durable=True) as postgres:
        for size in (threads // 10, threads):
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measured(Path(folder), postgres, size))
    headers = ["Threads", "Database", "Backup file", "iterdump and gzip", "backup", "restore", "restore to PostgreSQL"]
    print_table("Backups", headers, rows)


if __name__ == "__main__":
    main()
