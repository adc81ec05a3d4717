"""A course's report, and its questions as a spreadsheet."""

from collections.abc import Iterator
from datetime import date

from flask import Blueprint, Response, render_template, request
from markupsafe import Markup
from werkzeug.utils import secure_filename

from handraise import report_text
from handraise.web import current
from handraise.web.access import course_staff
from handraise_models import plots
from handraise_models.errors import HandraiseError
from handraise_store import reports
from handraise_store.members import Seat
from handraise_store.reports import Period, Report

bp = Blueprint("report", __name__)

_PRESETS = {"week": 7, "month": 30}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_STEP_LABELS = {"day": "{0.day} {0:%b}", "week": "{0.day} {0:%b}", "month": "{0:%b ’%y}", "year": "{0.year}"}


@bp.get("/courses/<int:course_id>/report")
@course_staff
def show(seat: Seat) -> str:
    preset, period = _chosen_period(seat)
    report = reports.make_report(current.session(), seat, period, current.now())
    return render_template("report.html", report=report, preset=preset, charts=_charts(report), words=report_text)


@bp.get("/courses/<int:course_id>/report.csv")
@course_staff
def export(seat: Seat) -> Response:
    db, (_, period) = current.app().db, _chosen_period(seat)

    def parts() -> Iterator[bytes]:
        with db.read() as session:
            yield from report_text.csv_parts(reports.questions(session, seat, period), seat.course)

    response = Response(parts(), mimetype="text/csv")
    response.headers.set(
        "Content-Disposition", "attachment", filename=secure_filename(f"{seat.course.slug}-report.csv")
    )
    return response


def _chosen_period(seat: Seat) -> tuple[str | None, Period]:
    """The last week by default, but the whole course if nothing was asked in it, as in an archive."""
    if "from" in request.args or "to" in request.args:
        return None, Period(_day("from"), _day("to"))
    chosen = request.args.get("period")
    preset = chosen if chosen in _PRESETS else "week"
    period = Period.last_days(_PRESETS[preset], seat.course, current.now())
    if chosen == "all" or not (chosen or reports.has_questions(current.session(), seat, period)):
        return "all", Period()
    return preset, period


def _day(name: str) -> date | None:
    try:
        return date.fromisoformat(request.args[name]) if request.args.get(name) else None
    except ValueError:
        raise HandraiseError(f"Write the report's “{name}” day as 2026-03-02.") from None


def _charts(report: Report) -> dict[str, Markup]:
    steps = {_STEP_LABELS[report.step].format(row.start): row for row in report.trend}
    asked = {label: row.questions for label, row in steps.items()}
    in_time = {label: row.within_target for label, row in steps.items()}
    waits = {label: row.median_wait_hours for label, row in steps.items()}
    hours = {f"{hour:02}:00": count for hour, count in enumerate(report.by_hour)}
    return {
        "asked": plots.bar_chart(f"Questions by {report.step}", asked),
        "in_time": plots.bar_chart(
            f"Share answered within the target, by {report.step}", in_time, y_format=plots.percent
        ),
        "waits": plots.bar_chart(f"Median wait in hours, by {report.step}", waits, y_format=_hours),
        "hours": plots.bar_chart("Questions by hour of the day", hours),
        "weekdays": plots.bar_chart(
            "Questions by day of the week", dict(zip(_WEEKDAYS, report.by_weekday, strict=True))
        ),
    }


def _hours(hours: float) -> str:
    return plots.number(round(hours, 2))
