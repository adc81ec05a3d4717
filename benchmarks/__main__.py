"""Runs the benchmarks of speed, or those named, each in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys
import time

import click

SPEED = {
    "chains": "chains",
    "ranking": "ranking",
    "imports": "imports",
    "commands": "commands",
    "backups": "backups",
    "at_scale": "at_scale",
    "story_speed": "stories --speed",
    "polling": "polling",
    "faults": "faults",
}
ACCURACY = {name: name for name in ("ranking_quality", "answers", "bursts", "stories")}
MODULES = SPEED | ACCURACY


def passes(name: str) -> bool:
    start = time.monotonic()
    status = subprocess.run([sys.executable, "-m", *f"benchmarks.{MODULES[name]}".split()]).returncode
    click.echo(f"{name} took {time.monotonic() - start:.0f} s.", err=True)
    return status == 0


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MODULES)))
@click.option("--accuracy", is_flag=True, help="Measure how often the models are right, in place of their speed.")
def main(names: tuple[str, ...], accuracy: bool) -> None:
    """Print each benchmark's tables. One that fails does not stop the others."""
    if failed := [name for name in names or (ACCURACY if accuracy else SPEED) if not passes(name)]:
        raise click.ClickException(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
