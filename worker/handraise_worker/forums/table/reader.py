"""Finds each table's header, and turns the rows below it into posts."""

import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice

from handraise_models.errors import HandraiseError
from handraise_models.threads import Post, Role, Thread
from handraise_worker.forums.errors import Unreadable
from handraise_worker.forums.files.assemble import without_re
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.pieces import Piece
from handraise_worker.forums.files.unpack import File
from handraise_worker.forums.markup import html_to_text
from handraise_worker.forums.moodle import export as moodle
from handraise_worker.forums.table.columns import FIELDS, REQUIRED, Layout, check_fields, key_of, layout_of
from handraise_worker.forums.table.dates import DateColumn
from handraise_worker.forums.table.sheets import HEADER_SEARCH_ROWS, TABLE_NAME, NotATable, Row, Sheet, sheets_in

LABEL = "Table of posts"

_STAFF_ROLES = {
    *("staff", "coursestaff", "instructor", "teacher", "editingteacher", "noneditingteacher", "professor", "lecturer"),
    *("faculty", "ta", "headta", "teachingassistant", "communityta", "tutor", "facilitator"),
    *("admin", "administrator", "moderator", "manager"),
}
_STUDENT_ROLES = {"", "student", "learner", "participant", "member", "user", "auditor", "guest", "anonymous"}
_YES = {"true", "yes", "y", "t", "1", "x"}
_NO = {"", "false", "no", "n", "f", "0"}
_YES_OR_NO_HEADER = re.compile(r"is.+|staff|instructor")
_NOTHING = {"", "NULL", "null", "N/A", "n/a", "NA", "NaN", "nan", "None", "\\N", "-", "#N/A"}
_WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[,. '\u202f]\d{3})+|\d+)(?:[.,]00?)?")
_POWER_OF_TEN = re.compile(r"(\d)[.,](\d+)E\+(\d\d)")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_HTML = re.compile(r"<(?:p|div|span|h[1-6]|[uo]l|blockquote|pre)[ >].*>", re.DOTALL)
_CLOCK = re.compile(r"\d\d?(?::\d\d| ?[ap]\.?m\b)", re.IGNORECASE)
_FORMULA = re.compile(r"=(?:[\w.]+\(.*\)|.*\b[A-Z]{1,3}\$?\d+)")
_UNIX_TIME = re.compile(r"\d{9}")
_FIELDS_OF_A_LIKELY_TABLE = 3
_SAMPLE_ROWS = 50


class Tables:
    """The tables of one export."""

    def __init__(self, options: ImportOptions) -> None:
        check_fields(options.columns)
        self.label: str | None = None
        self.layout: Layout | None = None
        """Of the latest table that was read, or else the one that came nearest."""
        self.nearest_miss: HandraiseError | None = None
        """Why a file that may have been meant as a table of posts was passed over."""
        self._options = options
        self._dates = DateColumn(options)
        self._missed_posts: HandraiseError | None = None

    def read(self, file: File) -> Iterator[Piece]:
        try:
            for sheet in sheets_in(file, self._options.encoding, lambda cells: len(self._layout(cells).positions)):
                yield from self._posts(sheet)
        except NotATable as error:
            self.nearest_miss = self.nearest_miss or error

    def finish(self) -> str:
        """The order of day, month and year, once every row has been read."""
        if self.label and self._missed_posts:
            raise self._missed_posts
        return self._dates.order()

    def _layout(self, cells: list[str]) -> Layout:
        return layout_of(cells, self._options.columns)

    def _posts(self, sheet: Sheet) -> Iterator[Piece]:
        if not (header := self._header(sheet)):
            return
        sample = list(islice((row for row in sheet.rows if any(row.cells)), _SAMPLE_ROWS))
        below = [row.cells for row in sample if row.cells != header.cells]
        self.layout = layout = layout_of(header.cells, self._options.columns, below)
        keys = [key_of(name) for name in layout.headers]
        # Choosing other columns than the usual ones makes it a plain table.
        is_moodle = set(keys) >= moodle.SIGNS and self._layout(header.cells) == layout_of(header.cells, {})
        self.label = moodle.LABEL if is_moodle else LABEL
        if not is_moodle and (problem := layout.problem(self._options.columns)):
            raise HandraiseError(f"{header.place}: {problem}")
        for row in chain(sample, sheet.rows):
            cells = [cell.replace("\xa0", " ").strip() for cell in row.cells]
            if not any(cells) or cells == layout.headers:
                continue
            try:
                cells = _filled(cells, layout, is_text=sheet.is_text)
                if is_moodle:
                    named = zip(keys, cells, strict=False)
                    fields = {key: cell if key in moodle.WORDS else _unformatted(cell) for key, cell in named}
                    yield moodle.read_row(fields, row.place, self._options)
                # A row with neither a date nor a text, such as a total, is no post.
                elif cells[layout.positions["created_at"]] or cells[layout.positions["text"]]:
                    _check_formulas(row, layout)
                    yield self._piece(sheet.name, row.place, cells, layout)
            except Unreadable as error:
                raise HandraiseError(f"{row.place}: {error}") from error

    def _header(self, sheet: Sheet) -> Row | None:
        """Reads up to the header, past any title. A stray table, such as a roster, has none."""
        nearest: tuple[Row, Layout] | None = None
        # Prose need not follow a table's rules for quotation marks.
        with nullcontext() if TABLE_NAME.search(sheet.name) else suppress(HandraiseError):
            for row in islice(sheet.rows, HEADER_SEARCH_ROWS):
                layout = self._layout(row.cells)
                if not layout.problem(self._options.columns):
                    return row
                if nearest is None or _merit(layout) > _merit(nearest[1]):
                    nearest = row, layout
        if nearest is None:
            return None
        row, layout = nearest
        problem = HandraiseError(f"{row.place}: {layout.problem(self._options.columns)}")
        if "text" in layout.positions and len(layout.positions) >= _FIELDS_OF_A_LIKELY_TABLE:
            self.layout = layout
            raise problem
        if layout.positions.keys() >= {"thread", "post", "created_at"}:
            self._missed_posts = problem
        is_nearest = self.layout is None or (not self.label and _merit(layout) > _merit(self.layout))
        if is_nearest and (len(layout.headers) > len(REQUIRED) or TABLE_NAME.search(sheet.name)):
            self.layout, self.nearest_miss = layout, problem
        return None

    def _piece(self, sheet: str, place: str, cells: list[str], layout: Layout) -> Piece:
        cell = dict.fromkeys(FIELDS, "") | {field: cells[at] for field, at in layout.positions.items()}
        thread, post_id, parent, author = (_id(cell[field]) for field in ("thread", "post", "parent", "author"))
        # Where subjects tell threads apart, a reply's belongs with its opener's.
        if not (thread := without_re(thread)):
            raise Unreadable(f"the column {layout.columns()['thread']!r} is empty, so the post is in no thread")
        is_hidden = cell["anonymous"].lower() not in _NO and cell["anonymous"] not in _NOTHING
        is_named = bool(author) and author.lower() != "anonymous" and not is_hidden
        readings = self._dates.read(_with_time(cell["created_at"], cell["time"]), place)
        text = cell["text"].replace("\r\n", "\n").replace("\r", "\n")
        is_html = self._options.html or bool(_HTML.fullmatch(text))
        post = Post(
            id=post_id,
            author=author if is_named else None,
            name=(cell["name"] or None) if is_named else None,
            role=_role(cell["role"], layout),
            created_at=next(iter(readings.values())),
            text=html_to_text(text) if is_html else text,
            html=text if is_html else None,
            reply_to=parent or None,
        )
        heading = Thread(id=thread, title=cell["title"], forum=cell["forum"] or None, posts=[])
        in_doubt = len(set(readings.values())) > 1
        readings = readings if in_doubt else {}
        return Piece(place=place, sheet=sheet, thread=thread, post=post, heading=heading, readings=readings)


def _merit(layout: Layout) -> tuple[int, int]:
    return len(layout.positions), sum(map(bool, layout.headers))


def _filled(cells: list[str], layout: Layout, *, is_text: bool) -> list[str]:
    """A row with the wrong number of cells would put its words in the wrong columns."""
    width = len(layout.headers)
    if is_text and any(cells[width:]):
        raise Unreadable(
            "the row has more cells than the header. Put quotation marks around text with a separator in it"
        )
    if is_text and len(cells) <= max(layout.positions.values()):
        raise Unreadable(f"the row has {len(cells)} of the header's {width} cells. The file may have been cut short")
    return cells + [""] * (width - len(cells))


def _check_formulas(row: Row, layout: Layout) -> None:
    """Programs also save words that start with =, such as "=) thanks", as a formula. Those stay as written."""
    for field, at in layout.positions.items():
        if at in row.formulas and (field not in ("text", "title") or _FORMULA.fullmatch(row.cells[at])):
            raise Unreadable(
                f"the formula in the column {layout.headers[at]!r} has no saved result. "
                "Open the workbook in a spreadsheet program and save it again"
            )


def _id(cell: str) -> str:
    # 1.001E+03 still has all its digits, but 1.23457E+17 does not.
    if (power := _POWER_OF_TEN.fullmatch(cell)) and len(power[2]) == int(power[3]):
        return power[1] + power[2]
    if power or _SPREADSHEET_ERROR.fullmatch(cell):
        raise Unreadable(f"a spreadsheet has turned an id into {cell}. Save the table again with that column as text")
    return "" if cell in _NOTHING else _unformatted(cell)


def _unformatted(cell: str) -> str:
    """A whole number without the separators and decimals that a spreadsheet gives it."""
    if cell.isascii() and cell.isdigit():
        return cell
    whole = _WHOLE_NUMBER.fullmatch(cell)
    return "".join(str(int(digit)) for digit in whole[1] if digit.isdecimal()) if whole else cell


def _with_time(date: str, time: str) -> str:
    """For a table with the time of day in a column of its own. A workbook's dates come with midnight attached."""
    day = date.removesuffix(" 00:00:00")
    if time in _NOTHING or not day or ":" in day or _UNIX_TIME.match(day):
        return date
    if _CLOCK.match(time):
        return f"{day} {time}"
    if time.startswith(day):
        return time
    raise Unreadable(
        f"{time[:40]!r} is not a time of day, such as 14:30. Change it, or leave the column out with --column time="
    )


def _role(cell: str, layout: Layout) -> Role:
    word = key_of(cell)
    if word in _STAFF_ROLES:
        return "staff"
    if word in _STUDENT_ROLES or cell in _NOTHING:
        return "student"
    if word in _YES | _NO and _YES_OR_NO_HEADER.fullmatch(key_of(layout.columns()["role"])):
        return "staff" if word in _YES else "student"
    raise Unreadable(
        f"the role {cell[:40]!r} is neither student nor staff. "
        "Change it, or leave the column out with --column role= and list the staff with --staff"
    )
