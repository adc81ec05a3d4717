"""Importing a file: upload it, check what was understood, then follow the import."""

import re
import tempfile
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from handraise.web import current, forms
from handraise.web.access import body_up_to, course_manager
from handraise_models.errors import HandraiseError
from handraise_models.plain import printable, storable
from handraise_store import jobs, people, uploads
from handraise_store.members import Seat
from handraise_store.uploads import Upload
from handraise_worker.forums.files import ImportOptions
from handraise_worker.forums.files.preview import Preview, preview
from handraise_worker.forums.files.staff_list import staff_in
from handraise_worker.forums.files.unpack import MAX_UNPACKED_BYTES
from handraise_worker.forums.table.columns import FIELDS
from handraise_worker.forums.table.reader import LABEL as PLAIN_TABLE
from handraise_worker.jobs import kinds

bp = Blueprint("uploads", __name__, url_prefix="/courses/<int:course_id>/uploads")

_LONGEST_NAME = 200
_ENCODINGS = {
    "": "UTF-8",
    "cp1252": "Western (Windows-1252)",
    "mac_roman": "Western (Mac Roman)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese, simplified (GBK)",
    "cp950": "Chinese, traditional (Big5)",
    "cp949": "Korean (Windows-949)",
}
# The readers' messages name the command line's options.
_IN_THE_FORMS_WORDS = {
    r"Give (?:--column \w+=HEADER(?: or)? ?)+\. Its columns are: .*": "Choose it under Columns.",
    r"with --column role= and list the staff with --staff": "under Columns and list the staff",
    r"with --column (?:time|title|forum)=": "under Columns",
    r"Give --encoding, .*, or save": "Choose its encoding, or save",
    r"(?:Check|for) --column (\w+)": r"(see Columns: \1)",
    r"(?<=[Gg]ive )--date-format": "a date format",
    r"--date-format": "the date format",
    r"Give --timezone.*": "Choose a time zone",
    r"give --timezone": "choose a time zone",
    r" \(--url\)": "",
}


@bp.post("")
@course_manager
@body_up_to(MAX_UNPACKED_BYTES)
def receive(seat: Seat) -> ResponseReturnValue:
    file = request.files.get("file")
    if not (file and file.filename):
        raise HandraiseError("Choose a file to upload.")
    name = printable(storable(PureWindowsPath(file.filename).name))[-_LONGEST_NAME:] or "upload"
    upload = Upload(
        user_id=current.user().id, course_id=seat.course.id, name=name, options={}, created_at=current.now()
    )
    current.session().close()
    uploads.save_upload(current.app().db, upload, file.stream)
    return _to(".check", upload)


@bp.get("/<int:upload_id>/preview")
@course_manager
def check(seat: Seat, upload_id: int) -> ResponseReturnValue:
    upload = _find(current.session(), seat, upload_id)
    # The page asks for itself now and then to keep its frame current, which needs no preview.
    if "X-Poll" in request.headers:
        return render_template("settings/base.html")
    if not _can_change(current.session(), upload):
        return _to(".show", upload)
    seen = _preview_of(upload)
    has_columns = bool(seen.headers) and seen.format in (None, PLAIN_TABLE)
    # A table's first letter that is not UTF-8 may lie past the preview.
    may_matter = "--encoding" in str(seen.problem) or (seen.headers and not seen.is_whole)
    encodings = _ENCODINGS if may_matter or upload.options.get("encoding") else None
    return render_template(
        "source/preview.html", upload=upload, seen=seen, has_columns=has_columns, encodings=encodings
    )


@bp.post("/<int:upload_id>/preview")
@course_manager
def correct(seat: Seat, upload_id: int) -> ResponseReturnValue:
    with current.app().db.write() as writing:
        upload = _find(writing, seat, upload_id)
        if not _can_change(writing, upload):
            return _to(".show", upload)
        upload.options = _corrected(upload.options)
        if "start" not in request.form:
            return _to(".check", upload)
        jobs.request(writing, kinds.IMPORT, upload.id, current.now(), seat.course.id)
        current.audit(writing, f"imported {upload.name}", seat.course)
    return _to(".show", upload)


@bp.get("/<int:upload_id>")
@course_manager
def show(seat: Seat, upload_id: int) -> ResponseReturnValue:
    session = current.session()
    upload = _find(session, seat, upload_id)
    job = jobs.find_job(session, kinds.IMPORT, upload.id)
    has_contents = uploads.has_contents(session, upload.id)
    if job is None and has_contents:
        return _to(".check", upload)
    has_staff = people.has_staff(session, seat.course.id)
    return render_template("source/import.html", upload=upload, job=job, has_staff=has_staff)


@bp.post("/<int:upload_id>/discard")
@course_manager
def discard(seat: Seat, upload_id: int) -> ResponseReturnValue:
    with current.app().db.write() as writing:
        if _is_running(writing, _find(writing, seat, upload_id)):
            raise HandraiseError("This file is being imported. Wait until that is done.")
        uploads.remove_upload(writing, upload_id)
    flash("The file was discarded.")
    return redirect(url_for("source.show", course_id=seat.course.id), 303)


@bp.app_template_filter()
def in_form_words(problem: object) -> str:
    message = str(problem)
    for option, words in _IN_THE_FORMS_WORDS.items():
        message = re.sub(option, words, message, flags=re.DOTALL)
    return message if message.endswith(".") else f"{message}."


def _find(session: Session, seat: Seat, upload_id: int) -> Upload:
    upload = session.get(Upload, upload_id)
    if upload is None or upload.course_id != seat.course.id:
        abort(404, "This upload is no longer here. Upload the file again.")
    return upload


def _is_running(session: Session, upload: Upload) -> bool:
    job = jobs.find_job(session, kinds.IMPORT, upload.id)
    return job is not None and job.due_at is not None


def _can_change(session: Session, upload: Upload) -> bool:
    """A finished import has dropped the file's contents."""
    job = jobs.find_job(session, kinds.IMPORT, upload.id)
    return job is None or (job.due_at is None and uploads.has_contents(session, upload.id))


def _preview_of(upload: Upload) -> Preview:
    with tempfile.NamedTemporaryFile() as copy:
        uploads.copy_upload(current.session(), upload.id, copy)
        copy.flush()
        current.session().close()
        options = msgspec.convert(upload.options, ImportOptions)
        return preview(Path(copy.name), options, name=upload.name, staff=set(upload.options.get("staff", ())))


def _corrected(options: dict[str, Any]) -> dict[str, Any]:
    """The options, with what the form holds laid over them."""
    form, changes = request.form, dict[str, Any]()
    if "date_format" in form:
        changes["date_format"] = forms.text("date_format", "The date format", required=False) or None
    if "timezone" in form:
        changes["timezone"] = forms.choice("timezone", "a time zone", ["", *forms.time_zones()]) or None
    if "encoding" in form:
        changes["encoding"] = forms.choice("encoding", "an encoding", _ENCODINGS) or None
    if "html" in form:
        changes["html"] = bool(form["html"])
    if "url" in form:
        changes["url"] = forms.text("url", "The forum's address", required=False, longest=2_000) or None
    if "staff" in form:
        changes["staff"] = staff_in(storable(form["staff"]).splitlines())
    # Only a column that was changed is pinned, so that an archive's other tables keep their own headers.
    chosen = {
        field: storable(form[f"column.{field}"])
        for field in FIELDS
        if form.get(f"column.{field}") != form.get(f"shown.{field}") and f"column.{field}" in form
    }
    return options | changes | {"columns": options.get("columns", {}) | chosen}


def _to(endpoint: str, upload: Upload) -> ResponseReturnValue:
    return redirect(url_for(endpoint, course_id=upload.course_id, upload_id=upload.id), 303)
