"""Users' forum files: any export, as a file, folder or archive, turned into Threads."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from handraise_models.errors import HandraiseError
from handraise_models.threads import Thread
from handraise_worker.forums.files.export import Export
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.staff_list import read_staff_list
from handraise_worker.forums.files.unpack import weigh
from handraise_worker.forums.table.columns import FIELDS

__all__ = ["FIELDS", "ImportOptions", "Preview", "preview", "read_export", "read_staff_list"]

PREVIEW_THREADS = 5
PREVIEW_POSTS = 10_000


def read_export(path: Path, options: ImportOptions, *, name: str | None = None) -> Iterator[Thread]:
    """Each thread once, repaired and within the limits. Messages call the file `name`, by default its path."""
    export = Export(path, name or str(path), options)
    weigh(path, export.name)
    yield from export.threads(export.items())


class Preview(Struct, kw_only=True):
    format: str | None
    threads: list[Thread]
    headers: list[str]
    """A table's column names. Other formats have none."""
    columns: dict[str, str]
    """Field -> header, as understood."""
    problem: str | None
    """Why the import would be refused with these options."""


def preview(path: Path, options: ImportOptions, *, name: str | None = None) -> Preview:
    """Reads only the start of a large export, so the import can still find a problem further on."""
    export = None
    threads: list[Thread] = []
    problem = None
    try:
        export = Export(path, name or str(path), options)
        threads = list(islice(export.threads(islice(export.items(), PREVIEW_POSTS)), PREVIEW_THREADS))
    except HandraiseError as error:
        problem = str(error)
    layout = export.tables.layout if export and (export.tables.label or not export.label) else None
    return Preview(
        format=export.label if export else None,
        threads=threads,
        headers=[header for header in layout.headers if header] if layout else [],
        columns=layout.columns() if layout else {},
        problem=problem,
    )
