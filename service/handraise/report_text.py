"""A report in words and as a spreadsheet, for the page and the command line alike."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from zoneinfo import ZoneInfo

from handraise_models.plain import printable
from handraise_store.base import chunks
from handraise_store.courses import Course
from handraise_store.reports import TOPICS_FROM, Question, Report

_NOTHING = "–"
_HEADERS = ("id", "title", "forum", "cohort", "url", "asked_at", "wait_hours", "within_target")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA_START = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@＝＋－＠])""")


def wait_text(hours: float | None) -> str:
    if hours is None:
        return _NOTHING
    if round(hours * 60) < 60:
        return f"{hours * 60:.0f} min"
    return f"{hours:.1f} h" if hours < 48 else f"{hours / 24:,.1f} days"


def share_text(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return _NOTHING
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def period_text(report: Report) -> str:
    first, last = (day and f"{day.day} {day:%B %Y}" for day in (report.first_day, report.last_day))
    if first and last:
        return first if first == last else f"{first} to {last}"
    return f"since {first}" if first else f"up to {last}" if last else "the whole course"


def previous_text(report: Report) -> str:
    """Only a period with both ends has one before it."""
    assert report.first_day and report.last_day
    days = (report.last_day - report.first_day).days + 1
    return "Previous day" if days == 1 else f"Previous {days:,} days"


def topics_text(report: Report) -> str:
    return f"the latest {TOPICS_FROM:,} questions" if report.questions > TOPICS_FROM else "the questions"


def csv_parts(questions: Iterable[Question], course: Course) -> Iterator[bytes]:
    """A row for each question. The byte-order mark tells Excel that the file is UTF-8."""
    yield "\ufeff".encode()
    zone = ZoneInfo(course.timezone)
    for rows in chunks(chain([_HEADERS], (_cells(question, course, zone) for question in questions))):
        part = io.StringIO()
        csv.writer(part).writerows(rows)
        yield part.getvalue().encode()


def _cells(question: Question, course: Course, zone: ZoneInfo) -> tuple[str, ...]:
    seconds = question.answer_seconds
    texts = (question.id, question.title, question.forum, question.cohort, question.url)
    return (
        *(_FORMULA_START.sub("'", printable(text or "")) for text in texts),
        f"{question.asked_at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
        "" if seconds is None else f"{seconds / 3600:.2f}",
        "yes" if seconds is not None and seconds <= course.target.total_seconds() else "no",
    )
