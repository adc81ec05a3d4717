"""The installation's settings. Each field is read from the variable `HANDRAISE_` + its name in capitals."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct
from platformdirs import user_data_path

from handraise_models.errors import HandraiseError

PREFIX = "HANDRAISE_"
_MIN_SECRET_LENGTH = 16
_MISSPELT_FROM = 0.85


class Settings(Struct, frozen=True, kw_only=True):
    home: str = ""
    database_url: str | None = None
    broker_url: str | None = None
    secret_key: str | None = None
    old_secret_keys: str = ""
    base_url: str | None = None
    proxies: Annotated[int, Meta(ge=0)] = 0

    smtp_url: str | None = None
    mail_from: str | None = None

    starter: str | None = None
    private_hosts: str = ""
    requests_per_minute: Annotated[int, Meta(gt=0)] | None = None
    jobs_per_host: Annotated[int, Meta(gt=0)] = 8
    lease_seconds: Annotated[float, Meta(ge=1, le=3600)] = 20.0

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = None
    canvas_url: str | None = None
    canvas_client_id: str | None = None
    canvas_client_secret: str | None = None
    metrics_token: str | None = None

    def __repr__(self) -> str:
        return "Settings(...)"  # Half of them are secrets.

    @property
    def home_folder(self) -> Path:
        return Path(self.home).expanduser() if self.home else user_data_path("handraise", appauthor=False)

    @property
    def trusted_hosts(self) -> list[str]:
        return comma_separated(self.private_hosts)

    @property
    def starter_path(self) -> Path | None:
        return Path(self.starter) if self.starter else None

    @property
    def site(self) -> str:
        """Where links in mail point."""
        return (self.base_url or "http://127.0.0.1:8000").rstrip("/")


def comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def read_settings(environment: Mapping[str, str]) -> Settings:
    given = {
        name.removeprefix(PREFIX).lower(): value.strip()
        for name, value in environment.items()
        if name.startswith(PREFIX) and value.strip()
    }
    _refuse_misspellings(given)
    try:
        settings = msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError as error:
        message = re.sub(r"- at `\$\.(\w+)`", lambda match: f"in {PREFIX}{match[1].upper()}", str(error))
        raise HandraiseError(f"{message}.") from error
    _check_address("BASE_URL", settings.base_url, "https", "http")
    _check_address("SMTP_URL", settings.smtp_url, "smtp", "smtps")
    _check_address("BROKER_URL", settings.broker_url, "redis", "rediss")
    if settings.secret_key and len(settings.secret_key) < _MIN_SECRET_LENGTH:
        raise HandraiseError(f"{PREFIX}SECRET_KEY is too short. Make one with `openssl rand -hex 32`.")
    if "," in (settings.secret_key or ""):
        raise HandraiseError(f"{PREFIX}SECRET_KEY may hold no comma. Make one with `openssl rand -hex 32`.")
    if settings.oidc_issuer and not settings.oidc_client_id:
        raise HandraiseError(f"{PREFIX}OIDC_ISSUER also needs {PREFIX}OIDC_CLIENT_ID.")
    return settings


def _refuse_misspellings(names: Iterable[str]) -> None:
    """Names that resemble none of ours pass: Kubernetes sets some with our prefix."""
    known = Settings.__struct_fields__
    for name in names:
        if name not in known and (meant := difflib.get_close_matches(name, known, n=1, cutoff=_MISSPELT_FROM)):
            raise HandraiseError(
                f"There is no setting {PREFIX}{name.upper()}. Did you mean {PREFIX}{meant[0].upper()}?"
            )


def _check_address(name: str, address: str | None, *schemes: str) -> None:
    try:
        parts = urlsplit(address or "")
        is_sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if address and not is_sound:
        raise HandraiseError(f"{PREFIX}{name} must be an address such as {schemes[0]}://host:port.")
