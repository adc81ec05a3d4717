"""A list of staff, one id or display name a line."""

from collections.abc import Iterable
from pathlib import Path

from handraise_models.errors import HandraiseError
from handraise_worker.forums.files.text import lines_of
from handraise_worker.forums.files.unpack import HEAD_BYTES, files_in


def read_staff_list(path: Path, encoding: str | None = None) -> list[str]:
    name = str(path)
    lines: list[str] = []
    for file in files_in(path, name):
        if len(file.head) == HEAD_BYTES:
            raise HandraiseError(f"{name}: the staff list is larger than the limit of 1 MB")
        if file.name != name or file.is_workbook:
            raise HandraiseError(f"{name}: a staff list is a text file, with one id or name a line")
        lines += lines_of(file, encoding)
    if not (staff := staff_in(lines)):
        raise HandraiseError(f"{name}: the staff list is empty. Give one id or name a line")
    return staff


def staff_in(lines: Iterable[str]) -> list[str]:
    """Blank lines, and lines that start with #, are passed over."""
    # A spreadsheet that saves one column may still add quotes and separators.
    entries = (line.strip().strip(',;"').strip().replace("\xa0", " ") for line in lines)
    return list(dict.fromkeys(entry for entry in entries if entry and not entry.startswith("#")))
