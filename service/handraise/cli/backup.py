"""Backing up and restoring an installation, and replacing its secret key."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from handraise.cli.context import installation, log_action
from handraise.cli.output import say, show_progress
from handraise_models.errors import HandraiseError
from handraise_models.plain import printable
from handraise_store.backup import Counts, write_backup
from handraise_store.restore import restore_backup
from handraise_worker.keys import Resealed, replace_generated_key, reseal
from handraise_worker.runners.tick import ensure_always_on
from handraise_worker.wording import counted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
def backup(file: str) -> None:
    """Write the whole installation to FILE, or with - to standard output. It may be running meanwhile.

    The file holds students' words and encrypted forum tokens, but not the secret key that opens them.
    """
    app = installation()
    with _new_file(file) as target, show_progress() as progress:
        counts = write_backup(app.db, target, app.now(), progress)
    log_action(app, None, "made a backup")
    key = "HANDRAISE_SECRET_KEY" if app.settings.secret_key else app.key_file
    click.echo(printable(f"Saved {_summary(counts)}. Forum tokens need the secret key: keep {key} too."), err=True)


@click.command()
@click.argument("file", type=click.File("rb"))
def restore(file: IO[bytes]) -> None:
    """Load a backup from FILE, or with - from standard input, into a database with no accounts or courses.

    A backup of SQLite loads into PostgreSQL, and the other way round. One from an earlier release is migrated.
    """
    app = installation()
    app.vault  # noqa: B018  A missing key should stop this before anything is loaded.
    with show_progress() as progress:
        counts = restore_backup(app.db, file, progress)
    # A scheduler that is already running will not make its jobs again, and the backup may lack them.
    ensure_always_on(app)
    log_action(app, None, "restored a backup")
    say(f"Restored {_summary(counts)}.")
    if (resealed := reseal(app)).unreadable:
        click.echo(_cure(resealed), err=True)


@click.command("rotate-key")
def rotate_key() -> None:
    """Encrypt stored tokens and webhook addresses again with a new secret key.

    First give every process the new key as HANDRAISE_SECRET_KEY and the old one in HANDRAISE_OLD_SECRET_KEYS.
    Where handraise generated its own key, this command replaces it.
    """
    app = installation()
    resealed = reseal(app) if app.settings.secret_key or not app.db.is_sqlite else replace_generated_key(app)
    log_action(app, None, "rotated the secret key")
    if resealed.unreadable:
        raise HandraiseError(_cure(resealed))
    then = (
        "HANDRAISE_OLD_SECRET_KEYS can go." if app.settings.secret_key else "Restart the server to use it everywhere."
    )
    say(f"Encrypted {counted(resealed.done, 'secret')} with the new key. {then}")


@contextmanager
def _new_file(name: str) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it appears whole or not at all."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name)
    if path.exists():
        raise HandraiseError(f"{path} exists, and a backup never overwrites a file. Choose another name.")
    if not path.parent.is_dir():
        raise HandraiseError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".handraise-") as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        with draft.open("wb") as target:
            yield target
            target.flush()
            os.fsync(target.fileno())
        draft.replace(path)


def _summary(counts: Counts) -> str:
    nouns = {"courses": "course", "posts": "post", "users": "account"}
    return ", ".join(counted(counts[table], noun) for table, noun in nouns.items())


def _cure(resealed: Resealed) -> str:
    return (
        f"No known key opens {counted(resealed.unreadable, 'stored secret')}. Put the key that sealed them in "
        "HANDRAISE_OLD_SECRET_KEYS and run `handraise rotate-key`, or enter them again in the courses' settings."
    )
