"""The command that says how quickly a course answers."""

import sys
from datetime import datetime

import click
import msgspec

from handraise.cli.context import course_argument, doubt, open_course
from handraise.cli.output import json_option, print_json, print_table, say
from handraise.report_text import csv_parts, period_text, share_text, topics_text, wait_text
from handraise_models.plain import printable
from handraise_store.members import Seat
from handraise_store.reports import Answers, Period, Report, make_report, questions
from handraise_store.rows import review_due_rows
from handraise_worker.wording import counted

_DAY = click.DateTime(["%Y-%m-%d"])
_COLUMNS = ("Questions", "Unanswered", "Within target", "Median wait")


@click.command()
@course_argument
@click.option("--days", type=click.IntRange(min=1), metavar="N", help="Only the last N days, today included.")
@click.option("--from", "first", type=_DAY, metavar="YYYY-MM-DD", help="The first day, in the course's time zone.")
@click.option("--to", "last", type=_DAY, metavar="YYYY-MM-DD", help="The last day.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print a row for each question, for a spreadsheet.")
def report(
    slug: str, days: int | None, first: datetime | None, last: datetime | None, as_json: bool, as_csv: bool
) -> None:
    """Say how quickly COURSE's staff answer students' opening posts. By default, over the whole course."""
    if days and (first or last):
        raise click.UsageError("Give --days, or --from and --to, but not both.")
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, but not both.")
    app, course = open_course(slug)
    now = app.now()
    period = Period.last_days(days, course, now) if days else Period(first and first.date(), last and last.date())
    review_due_rows(app.db, now)
    with app.db.read() as session:
        if why := doubt(session, course, now):
            click.echo(printable(f"This report may be out of date. {why}"), err=True)
        if as_csv:
            sys.stdout.buffer.writelines(csv_parts(questions(session, Seat(course), period), course))
            return
        made = make_report(session, Seat(course), period, now)
    if as_json:
        print_json([msgspec.to_builtins(made)])
    else:
        _print(made, course.title)


def _print(made: Report, title: str) -> None:
    say(f"{title}, {period_text(made)}: {counted(made.threads, 'thread')} with {counted(made.posts, 'post')}.")
    say(f"Students wait in {counted(made.waiting, 'thread')} now, {made.backlog:,} of them in the backlog.")
    if not made.questions:
        say("No student opened a thread.")
        return
    figures = {
        "Opened by students": f"{made.questions:,}",
        f"Answered within {counted(made.target_hours, 'hour')}": share_text(made.within_target),
        "Unanswered": f"{made.unanswered:,}" + (f" ({made.still_in_time:,} still in time)" * bool(made.still_in_time)),
        "Median wait": wait_text(made.median_wait_hours),
        "90th-percentile wait": wait_text(made.p90_wait_hours),
        "Busiest hour": f"{made.by_hour.index(max(made.by_hour)):02}:00 {made.timezone}",
    }
    print_table(("", ""), figures.items())
    click.echo()
    print_table(("Forum", *_COLUMNS), ((row.forum or "(none)", *_cells(row)) for row in made.by_forum))
    if made.topics:
        click.echo()
        print_table((f"Topics of {topics_text(made)}", *_COLUMNS), ((row.topic, *_cells(row)) for row in made.topics))


def _cells(row: Answers) -> tuple[str, ...]:
    return f"{row.questions:,}", f"{row.unanswered:,}", share_text(row.within_target), wait_text(row.median_wait_hours)
