"""One declaration for each operation gives its route, its parsing and its entry in the OpenAPI description."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from http import HTTPStatus
from typing import Any, TypeVar, get_type_hints

import msgspec
from flask import Blueprint, Response, abort, request

from handraise.web import current
from handraise.web.access import bearer_token
from handraise_models.errors import HandraiseError
from handraise_models.plain import storable
from handraise_store import courses, members, threads
from handraise_store.members import Seat
from handraise_store.work import NoSuchThread

PREFIX = "/api/v1"

bp = Blueprint("api", __name__, url_prefix=PREFIX)

View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    method: str
    rule: str
    view: Callable[..., Any]
    status: HTTPStatus
    query: Any
    body: Any
    result: Any


OPERATIONS: list[Operation] = []


def operation(method: str, rule: str, status: HTTPStatus = HTTPStatus.OK, body: Any = None) -> Callable[[View], View]:
    """A view's `query` and `body` are parsed into their annotated types, and the rule's `course` becomes its `seat`.

    A view that reads the body itself names the type here instead.
    """

    def declare(view: View) -> View:
        types = get_type_hints(view)

        @wraps(view)
        def respond(**arguments: Any) -> Response:
            if "course" in arguments:
                arguments["seat"] = _seat(arguments.pop("course"))
            try:
                if "query" in types:
                    given = {name: value for name, value in request.args.items() if value}
                    arguments["query"] = msgspec.convert(given, types["query"], strict=False)
                if "body" in types:
                    arguments["body"] = msgspec.json.decode(request.get_data(), type=types["body"])
            except (msgspec.DecodeError, UnicodeError) as error:
                raise HandraiseError(f"The request cannot be read: {error}.") from error
            return Response(msgspec.json.encode(view(**arguments)), status, mimetype="application/json")

        bp.add_url_rule(rule, view_func=bearer_token(respond), methods=[method])
        OPERATIONS.append(
            Operation(method, rule, view, status, types.get("query"), types.get("body", body), types["return"])
        )
        return view

    return declare


def visible_thread(seat: Seat, forum_id: str) -> threads.StoredThread:
    thread = threads.find_thread(current.session(), seat.course.id, storable(forum_id))
    if thread is None or not seat.sees(thread.cohort):
        raise NoSuchThread
    return thread


def _seat(slug: str) -> Seat:
    course = courses.find_course(current.session(), storable(slug))
    seat = members.find_seat(current.session(), current.user(), course.id) if course else None
    if seat is None:
        abort(404, "There is no such course, or you are not on its team.")
    return seat
