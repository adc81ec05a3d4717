"""Reading a form's fields. What cannot be used is a HandraiseError that names the field."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from flask import request

from handraise_models.errors import HandraiseError
from handraise_models.plain import printable, storable

HOURS = {hour: f"{hour:02}:00" for hour in range(24)}
_MAX_PAGE = 100_000


def text(name: str, label: str, *, required: bool = True, longest: int = 200) -> str:
    value = printable(storable(request.form.get(name, ""))).strip()
    if len(value) > longest:
        raise HandraiseError(f"{label} can have at most {longest:,} characters.")
    if required and not value:
        raise HandraiseError(f"{label} is missing.")
    return value


def email() -> str:
    return text("email", "The email address", longest=320)


def whole_number(name: str, label: str, least: int, most: int) -> int:
    value = request.form.get(name, type=int)
    if value is None or not least <= value <= most:
        raise HandraiseError(f"{label} must be a whole number from {least:,} to {most:,}.")
    return value


def row_id(value: str) -> int:
    if not (value.isascii() and value.isdecimal() and len(value) <= 18):
        raise HandraiseError("This form is damaged. Reload the page and try again.")
    return int(value)


def choice(name: str, label: str, allowed: Collection[str]) -> str:
    value = request.form.get(name, "")
    if value not in allowed:
        raise HandraiseError(f"Choose {label} from the list.")
    return value


def ticked(name: str) -> list[str]:
    return [storable(value) for value in request.form.getlist(name)]


def moment(name: str, label: str, zone: str) -> datetime:
    """A `datetime-local` field, read in `zone`."""
    try:
        return datetime.fromisoformat(request.form.get(name, "")).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise HandraiseError(f"{label} needs a date and a time, such as 2026-03-02 17:00.") from None


def query_text(name: str) -> str | None:
    return storable(request.args.get(name, "")).strip() or None


def page_number(default: int = 1) -> int:
    return min(max(1, request.args.get("page", default, type=int)), _MAX_PAGE)


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})
