"""What every response shares: safety headers, error pages and the way back."""

import re
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, flash, g, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug import Response
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound, ServiceUnavailable, UnprocessableEntity
from werkzeug.routing import IntegerConverter

from handraise.web import current
from handraise_models.errors import HandraiseError
from handraise_store.database import DatabaseUnavailable
from handraise_store.work import NoSuchThread

_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
_POLICY += "frame-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class _RowId(IntegerConverter):
    regex = "[0-9]{1,18}"  # A longer number would overflow the database's integers.


def attach(web: Flask) -> None:
    web.url_map.converters["int"] = _RowId
    web.after_request(_add_headers)
    web.register_error_handler(HTTPException, _show_error)
    web.register_error_handler(HandraiseError, _explain)
    web.register_error_handler(OperationalError, _database_is_down)
    web.register_error_handler(DatabaseUnavailable, _database_is_down)


def local_path(address: str | None) -> str | None:
    """The address, if it cannot lead to another site."""
    return address if address and _LOCAL_PATH.fullmatch(address) else None


def back() -> Response:
    """To the form's `next`, or else to the page that it was on."""
    return redirect(local_path(request.values.get("next")) or _came_from() or url_for("queue.home"), 303)


def done(message: str, **address: Any) -> Response:
    """To the blueprint's main page, which shows the message."""
    flash(message)
    return redirect(url_for(".show", **address), 303)


def _came_from() -> str | None:
    return local_path(urlsplit(request.referrer or "")._replace(scheme="", netloc="").geturl())


def _add_headers(response: Response) -> Response:
    settings = current.app().settings
    # Browsers apply form-action to redirects too, and connecting Canvas redirects to it.
    canvas = urlsplit(settings.canvas_url or "")
    policy = f"{_POLICY} {canvas.scheme}://{canvas.netloc}" if canvas.netloc else _POLICY
    response.headers.setdefault("Content-Security-Policy", policy)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    if settings.site.startswith("https:"):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _show_error(error: HTTPException) -> ResponseReturnValue:
    status, message = error.code or 500, error.description
    if isinstance(error, CSRFError):
        message = "This form is out of date. Go back, reload the page and try again."
    elif message == NotFound.description:
        message = "There is nothing at this address."
    elif isinstance(error, InternalServerError):
        message = "Something went wrong here. The server's log says where."
    if request.path.startswith("/api/"):
        return jsonify(error=message), status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return render_template("error.html", title=error.name, message=message, is_error=True), status


def _explain(error: HandraiseError) -> ResponseReturnValue:
    if isinstance(error, NoSuchThread):
        return _show_error(NotFound(str(error)))
    if request.method != "POST" or request.path.startswith("/api/"):
        return _show_error(UnprocessableEntity(str(error)))
    flash(str(error), "error")
    return redirect(form_page, 303) if (form_page := _came_from()) else back()


def _database_is_down(error: Exception) -> ResponseReturnValue:
    g.pop("user", None)
    return _show_error(ServiceUnavailable("The database cannot be reached. Nothing was changed. Try again shortly."))
