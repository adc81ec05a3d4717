"""Replacing the secret key without losing what it encrypts."""

from dataclasses import dataclass

from handraise_models.errors import HandraiseError
from handraise_store.sealed import replace_sealed, sealed_values
from handraise_worker.installation import Installation, new_key


@dataclass
class Resealed:
    done: int = 0
    unreadable: int = 0
    """These are left as they were, in case their key turns up."""


def reseal(app: Installation) -> Resealed:
    vault, resealed = app.vault, Resealed()
    with app.db.write() as session:
        for value in sealed_values(session):
            try:
                replace_sealed(session, value, vault.seal(vault.open(value.text)))
                resealed.done += 1
            except HandraiseError:
                resealed.unreadable += 1
    return resealed


def replace_generated_key(app: Installation) -> Resealed:
    """The file holds both keys until the database needs only the new one, so a crash at any point loses nothing."""
    old, new = app.generated_keys(), new_key()
    app.save_generated_keys([new, *old])
    resealed = reseal(app)
    app.save_generated_keys([new])
    return resealed
