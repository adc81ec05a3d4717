"""Filters and values that templates use."""

import zlib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from flask import Flask, g, request, url_for

from handraise.web import current
from handraise.web.forms import time_zones
from handraise_models.plain import web_link
from handraise_store import members, queue
from handraise_store.connections import Connection, connections_of
from handraise_store.members import Seat
from handraise_worker import wording


def attach(web: Flask) -> None:
    web.jinja_env.trim_blocks = web.jinja_env.lstrip_blocks = True
    web.jinja_env.filters |= {
        "counted": wording.counted,
        "duration": wording.duration,
        "since": lambda moment: wording.duration(current.now() - moment),
        "until": lambda moment: wording.duration(moment - current.now()),
        "local_time": local_time,
        "number": "{:,}".format,
        "web_link": web_link,
    }
    web.jinja_env.globals |= {
        "now": current.now,
        "asset": asset,
        "this_page": this_page,
        "my_seats": my_seats,
        "flagged_counts": lambda: queue.flagged_by_course(current.session(), my_seats()),
        "connections": connections,
        "time_zones": time_zones,
        "ROLES": members.ROLES,
    }


def local_time(moment: datetime, zone: str | None = None) -> str:
    local = moment.astimezone(ZoneInfo(zone or current.user().timezone))
    return f"{local.day} {local:%b %Y, %H:%M}"


def my_seats() -> list[Seat]:
    if "seats" not in g:
        g.seats = members.seats(current.session(), current.user())
    seats: list[Seat] = g.seats
    return seats


def connections(seats: list[Seat]) -> dict[int, Connection]:
    """Several parts of a page ask for the same courses, and share one reading."""
    course_ids = tuple(seat.course.id for seat in seats)
    read: dict[tuple[int, ...], dict[int, Connection]] = g.setdefault("connections", {})
    if course_ids not in read:
        read[course_ids] = connections_of(current.session(), course_ids)
    return read[course_ids]


def this_page(**changes: Any) -> str:
    """The current address with some of its query changed. None drops a parameter."""
    query = {name: value for name, value in (request.args.to_dict() | changes).items() if value not in (None, "")}
    return quote(request.script_root + request.path) + (f"?{urlencode(query)}" if query else "")


def asset(name: str) -> str:
    return url_for("static", filename=name, v=_checksum(name))


@cache
def _checksum(name: str) -> int:
    return zlib.crc32((Path(__file__).parent / "static" / name).read_bytes())
