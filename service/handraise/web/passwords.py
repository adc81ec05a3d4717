"""Checking and changing passwords, within a limit on attempts."""

from functools import cache

from flask import abort, request
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from handraise.web import current
from handraise_models.errors import HandraiseError
from handraise_store import attempts, tokens
from handraise_store.accounts import User
from handraise_store.tokens import Purpose
from handraise_worker.wording import duration

_MIN_LENGTH = 10
# The tightest limit is per account and client, so that a stranger cannot easily lock someone out.
_PER_ACCOUNT_AND_CLIENT, _PER_ACCOUNT, _PER_CLIENT = 8, 40, 200


def count_attempt(purpose: str, email: str) -> None:
    """Counted before the password is checked, so that guesses sent together cannot slip past the limit."""
    with current.app().db.write() as session:
        limits = _limits(purpose, email) | {f"{purpose} from {request.remote_addr}": _PER_CLIENT}
        exceeded = any(attempts.count_attempt(session, key, current.now()) > most for key, most in limits.items())
    if exceeded:
        abort(429, f"Too many attempts. Try again in {duration(attempts.WINDOW)}.")


def is_right(user: User | None, email: str, password: str) -> bool:
    count_attempt("password", email)
    # An unknown address takes as long as a known one.
    stored = user.password_hash if user and user.enabled else None
    if not (check_password_hash(stored or _decoy(), password) and stored):
        return False
    with current.app().db.write() as session:
        for key in _limits("password", email):
            attempts.forgive(session, key)
    return True


def hash_of_chosen() -> str:
    password = request.form.get("password", "")
    if len(password) < _MIN_LENGTH:
        raise HandraiseError(f"Choose a password of at least {_MIN_LENGTH} characters.")
    return generate_password_hash(password)


def replace(writing: Session, user: User, password_hash: str) -> None:
    """Whoever knew the old password, or held a link to change it, is shut out."""
    user.password_hash = password_hash
    tokens.revoke_all(writing, user.id, Purpose.SESSION, Purpose.RESET, Purpose.INVITATION)


def _limits(purpose: str, email: str) -> dict[str, int]:
    account = f"{purpose} for {email.strip().lower()}"
    return {f"{account} from {request.remote_addr}": _PER_ACCOUNT_AND_CLIENT, account: _PER_ACCOUNT}


@cache
def _decoy() -> str:
    return generate_password_hash("")
