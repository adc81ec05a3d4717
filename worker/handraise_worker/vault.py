"""Encrypts forum tokens and webhook addresses before they are stored."""

import base64
import hmac
import json
from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from handraise_models.errors import HandraiseError


class Vault:
    def __init__(self, secret_keys: Sequence[str]) -> None:
        """The first key seals. The others only open, so that a key can be replaced without losing anything."""
        derived = (hmac.digest(key.encode(), b"handraise vault", "sha256") for key in secret_keys)
        self._fernet = MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])

    def seal(self, secrets: dict[str, str]) -> str:
        return self._fernet.encrypt(json.dumps(secrets).encode()).decode()

    def open(self, sealed: str) -> dict[str, str]:
        try:
            return dict(json.loads(self._fernet.decrypt(sealed)))
        except InvalidToken:
            raise HandraiseError(
                "A stored token was encrypted with another secret key. "
                "Add that key to HANDRAISE_OLD_SECRET_KEYS, or enter the token again in the course's settings."
            ) from None
