"""Rows of strings from a CSV, TSV or xlsx file."""

import csv
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from handraise_models.errors import HandraiseError
from handraise_models.repair import POST_TOO_LARGE
from handraise_worker.forums.files.text import MAX_LINE, encoding_of, lines_of
from handraise_worker.forums.files.unpack import File

HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 16_384
MAX_WORKBOOK_BYTES = 500_000_000
TABLE_NAME = re.compile(r"\.(?:csv|tsv|xlsx)\b", re.IGNORECASE)

_SEPARATORS = ",;\t|"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_LAST_EXCEL_ROW = 1_048_576
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')

csv.field_size_limit(MAX_LINE)


class Row(NamedTuple):
    place: str
    cells: list[str]
    formulas: Collection[int] = ()
    """The positions of the cells that hold a formula in place of its result."""


class Sheet(NamedTuple):
    name: str
    rows: Iterator[Row]
    is_text: bool = False


class NotATable(HandraiseError):
    """Passed over where an export holds something else."""


def sheets_in(file: File, encoding: str | None, fit: Callable[[list[str]], int]) -> Iterator[Sheet]:
    """`fit` says how well a row would do as the header, which tells what separates the cells."""
    if file.is_workbook:
        yield from _worksheets(file)
    elif file.head.startswith(_OLD_EXCEL_MAGIC):
        raise NotATable(f"{file.name}: this is an old or password-protected Office file. Save it as xlsx or CSV")
    else:
        yield Sheet(file.name, _text_rows(file, encoding, fit), is_text=True)


def _text_rows(file: File, encoding: str | None, fit: Callable[[list[str]], int]) -> Iterator[Row]:
    sample = file.head.decode(encoding_of(file, encoding), errors="replace")
    top = sample.splitlines()[:HEADER_SEARCH_ROWS]

    def merit(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=separator), [])[:MAX_COLUMNS] for line in top]
        return max(map(fit, rows), default=0), max(map(len, rows[:1]), default=0)

    separator = max(_SEPARATORS, key=merit)
    quoting: Any = csv.QUOTE_NONE if separator == "\t" and _has_bare_quotes(sample) else csv.QUOTE_MINIMAL
    line, row_size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal row_size
        for text in lines_of(file, encoding):
            row_size += len(text)
            if row_size > MAX_LINE:
                raise HandraiseError(f"{file.name}, line {line}: {POST_TOO_LARGE}, or a quotation mark is never closed")
            yield text

    reader = csv.reader(lines(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise HandraiseError(f"{file.name}, line {line}: the row is past the limit of {MAX_COLUMNS:,} cells")
            yield Row(f"{file.name}, line {line}", cells)
            line, row_size = reader.line_num + 1, 0
    except csv.Error as error:
        raise HandraiseError(
            f"{file.name}, line {line}: a quotation mark is never closed, or is not doubled inside a cell. "
            "The file may have been cut short"
        ) from error


def _has_bare_quotes(sample: str) -> bool:
    """Spreadsheets quote a TSV's cells; databases do not, so there a post may simply start with a quotation mark."""
    try:
        for _ in csv.reader(sample.splitlines(), delimiter="\t", strict=True):
            pass
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _worksheets(file: File) -> Iterator[Sheet]:
    # It takes a third of a second to import, which other formats need not pay.
    # It parses with defusedxml, which is installed for that alone: XML entities could get round the size limit.
    import openpyxl

    parts = zipfile.ZipFile(file.stream)
    # A workbook's shared strings are held in memory.
    if sum(part.file_size for part in parts.infolist()) > MAX_WORKBOOK_BYTES:
        limit = f"{MAX_WORKBOOK_BYTES // 1_000_000} MB"
        raise HandraiseError(f"{file.name} is larger than a workbook's limit of {limit} unpacked. Save it as CSV")
    with _blaming(file), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A program that writes formulas but cannot work them out saves a blank or a zero, and leaves this mark.
        has_results = not _NEVER_CALCULATED.search(parts.read("xl/workbook.xml"))
        workbook = openpyxl.load_workbook(file.stream, read_only=True, data_only=has_results, keep_links=False)
    with closing(workbook):
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                # Some programs record a wrong size, which would cut the rows short.
                sheet.reset_dimensions()
                name = f"{file.name}, sheet {sheet.title!r}"
                yield Sheet(name, _worksheet_rows(file, name, sheet))


def _worksheet_rows(file: File, name: str, sheet: Any) -> Iterator[Row]:
    with _blaming(file):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > _LAST_EXCEL_ROW:
                raise ValueError("it has more rows than a sheet can")
            formulas = [position for position, cell in enumerate(cells) if cell.data_type == "f"]
            yield Row(f"{name}, row {number}", [_as_text(cell.value) for cell in cells], formulas)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_x000D_", "")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


@contextmanager
def _blaming(file: File) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl raises whatever its zip and XML layers meet.
        raise HandraiseError(f"{file.name}: the workbook is damaged ({type(error).__name__}). Save it again") from error
