"""Runs every benchmark, or those named, each in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

import click

BENCHMARKS = (
    "chains",
    "ranking",
    "imports",
    "backups",
    "pages",
    "one_post",
    "answers_speed",
    "polling",
    "faults",
    "ranking_quality",
    "answers",
    "bursts",
    "stories",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
def main(names: tuple[str, ...]) -> None:
    """Print each benchmark's tables. One that fails does not stop the others."""
    failed = [
        name for name in names or BENCHMARKS if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
    ]
    if failed:
        raise click.ClickException(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
