"""A table's dates. Whether 05/10/15 is in May is decided by the whole column, or not at all."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import combinations
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from handraise_models.errors import HandraiseError
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.options import ImportOptions

ORDERS = ("dmy", "mdy", "ymd")
"""The orders in which people write day, month and year."""

_NUMBER = re.compile(r"\d{1,16}(?:[.,]\d+)?", re.ASCII)
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{1,2})([-/.] ?)(\d{1,2})\2(\d{4}|\d{2})(?![\d:])\.?", re.ASCII)
_YEAR_FIRST = re.compile(r"(?<![\d:])(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})(?![\d:])[.日]?", re.ASCII)
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
_ZONE_SPELT_OUT = re.compile(r" \([A-Za-z ]{6,}\)\Z")
_YEARS = range(1970, 9000)
_SPREADSHEET_DAYS = range(29_221, 109_575)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_UNIX_SECONDS = range(315_532_800, 7_258_118_400)
# Only abbreviations that mean one thing: CST, IST and BST each name several zones.
_ZONE_HOURS = {
    "EST": -5,
    "EDT": -4,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
    "JST": 9,
    "AEST": 10,
    "AEDT": 11,
}
# dateutil fills in whatever a date leaves out, so a second default shows whether anything was missing.
_DEFAULT, _OTHER_DEFAULT = datetime(1, 1, 1), datetime(1, 1, 2)  # noqa: DTZ001
_MAX_DATE_LENGTH = 100
_PIVOT_YEAR = 70
_PARTS = {"d": "day", "m": "month", "y": "year"}


class AmbiguousDate(Unreadable):
    def __init__(self, place: str, text: str, readings: dict[str, datetime]) -> None:
        formats = {order: _format_of(text, order) for order in readings}
        offers = (f"{pattern!r} if the {_PARTS[order[0]]} comes first" for order, pattern in formats.items())
        super().__init__(f"{place}{text!r} is ambiguous. Give --date-format: {', or '.join(offers)}")
        self.text = text
        self.meanings = {formats[order]: time for order, time in readings.items()}
        """The time that each date format would give."""


class DateReader:
    def __init__(self, options: ImportOptions) -> None:
        self._format = options.date_format
        self._zone = _zone_named(options.timezone) if options.timezone else UTC

    def readings(self, text: str) -> dict[str, datetime]:
        """The time in UTC under each order that could have given this text."""
        text = " ".join(text.split())
        if not text:
            raise Unreadable("the date is empty")
        if len(text) > _MAX_DATE_LENGTH:
            raise Unreadable("the date's cell holds a long text. Check --column created_at")
        if self._format and (time := self._as_told(text, self._format)):
            spellings = dict.fromkeys(ORDERS, time)
        elif match := _THREE_NUMBERS.search(text):
            spellings = {} if self._format else self._in_each_order(text, match)
        else:
            # A spreadsheet's true dates, and others with one meaning, need not follow --date-format.
            time = self._plain(text)
            spellings = dict.fromkeys(ORDERS, time) if time else {}
        readings = {order: self._in_utc(time) for order, time in spellings.items() if time.year in _YEARS}
        if not readings:
            cure = (
                f"does not fit --date-format {self._format!r}" if self._format else "is not a date. Give --date-format"
            )
            raise Unreadable(f"{text[:40]!r} {cure}")
        return readings

    def only_reading(self, text: str) -> datetime:
        readings = self.readings(text)
        if len(set(readings.values())) > 1:
            raise AmbiguousDate("", text, readings)
        return next(iter(readings.values()))

    def _in_utc(self, time: datetime) -> datetime:
        return (time if time.tzinfo else time.replace(tzinfo=self._zone)).astimezone(UTC)

    def _as_told(self, text: str, date_format: str) -> datetime | None:
        try:
            return datetime.strptime(text, date_format)  # noqa: DTZ007
        except (ValueError, re.error):
            return None

    def _in_each_order(self, text: str, match: re.Match[str]) -> dict[str, datetime]:
        clock = self._clock(text, match)
        spellings = {}
        for order in ORDERS:
            parts = dict(zip(order, match.group(1, 3, 4), strict=True))
            if len(parts["y"]) > 1 and (time := _on_day(clock, parts["y"], parts["m"], parts["d"])):
                spellings[order] = time
        return spellings

    def _plain(self, text: str) -> datetime | None:
        """A date whose day, month and year cannot be mistaken for each other."""
        if _NUMBER.fullmatch(text) and (time := _counted(float(text.replace(",", ".")))):
            return time
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if match := _YEAR_FIRST.search(text):
            return _on_day(self._clock(text, match), *match.groups())
        # Without a month's name, dateutil would guess which number is which.
        time = self._parsed(text, _DEFAULT) if _MONTH_NAME.search(text) else None
        return time if time and (time.day != _DEFAULT.day or time == self._parsed(text, _OTHER_DEFAULT)) else None

    def _clock(self, text: str, date: re.Match[str]) -> datetime | None:
        """What is left of the text without its date, as a time on some other day."""
        rest = f"{text[: date.start()]} {text[date.end() :].removeprefix('T')}".strip(" ,-")
        return self._parsed(f"2000-01-01 {rest}", _DEFAULT)

    def _parsed(self, text: str, default: datetime) -> datetime | None:
        # dateutil reads "UTC+2" as two hours behind.
        text = _ZONE_SPELT_OUT.sub("", _ZONE_BEFORE_OFFSET.sub("", text))
        try:
            return parser.parse(text, default=default, tzinfos=self._zone_of)
        except (ValueError, ArithmeticError):
            return None

    def _zone_of(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name in _ZONE_HOURS:
            return timezone(timedelta(hours=_ZONE_HOURS[name]))
        if name and self._zone is UTC:
            raise Unreadable(f"{name!r} could be one of several time zones. Give --timezone, such as America/Chicago")
        return None


class DateColumn:
    """Rules out orders of day, month and year as the dates go by."""

    def __init__(self, options: ImportOptions) -> None:
        self._reader = DateReader(options)
        self._possible = list(ORDERS)
        self._deciding_date = ""
        self._doubts: dict[tuple[str, str], AmbiguousDate] = {}

    def read(self, text: str, place: str) -> dict[str, datetime]:
        readings = self._reader.readings(text)
        possible = [order for order in self._possible if order in readings]
        if not possible:
            raise Unreadable(
                f"{text[:40]!r} has its day and month in another order than {self._deciding_date}. Correct one of them"
            )
        if possible != self._possible:
            self._possible, self._deciding_date = possible, f"{text[:40]!r} at {place}"
        for pair in combinations(possible, 2):
            if pair not in self._doubts and readings[pair[0]] != readings[pair[1]]:
                self._doubts[pair] = AmbiguousDate(f"{place}: ", text, {order: readings[order] for order in possible})
        return {order: readings[order] for order in possible}

    def order(self) -> str:
        for pair in combinations(self._possible, 2):
            if pair in self._doubts:
                raise self._doubts[pair]
        return self._possible[0]


def _on_day(clock: datetime | None, year: str, month: str, day: str) -> datetime | None:
    century = 0 if len(year) > 2 else 1900 if int(year) >= _PIVOT_YEAR else 2000
    with suppress(ValueError):
        return clock and clock.replace(year=century + int(year), month=int(month), day=int(day))
    return None


def _format_of(text: str, order: str) -> str:
    """Such as `%d/%m/%y %H:%M`, ready to be pasted."""
    year = "%Y" if re.search(r"[-/. ]\d{4}\b", text) else "%y"
    codes = [{"d": "%d", "m": "%m", "y": year}[part] for part in order]
    pattern = _THREE_NUMBERS.sub(lambda match: match[2].join(codes), text, count=1)
    hour = "%I" if re.search(r"[ap]m\b", text, re.IGNORECASE) else "%H"
    for part, code in (r"\d\d?:\d\d", f"{hour}:%M"), (r"(?<=%M):\d\d", ":%S"), (r"(?<=%S)\.\d+", ".%f"):
        pattern = re.sub(part, code, pattern, count=1)
    return re.sub(r"[+-]\d\d:?\d\d", "%z", re.sub(r"(?i)[ap]m\b", "%p", pattern))


def _counted(number: float) -> datetime | None:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds. Their ranges do not overlap."""
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * timedelta(days=1).total_seconds()))
    for seconds in (number, number / 1000):
        if int(seconds) in _UNIX_SECONDS:
            return datetime.fromtimestamp(seconds, UTC)
    return None


@cache
def _zone_named(name: str) -> tzinfo:
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name.strip(), re.IGNORECASE):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    for known in available_timezones():
        if known.lower() == name.strip().lower():
            return ZoneInfo(known)
    raise HandraiseError(
        f"--timezone {name!r} is unknown. Give a name such as Europe/Paris, or an offset such as +02:00"
    )
