"""Users' forum files: any export, as a file, folder or archive, turned into Threads."""

from collections.abc import Iterator
from pathlib import Path

from handraise_models.threads import Thread
from handraise_worker.forums.files.export import Export
from handraise_worker.forums.files.options import ImportOptions
from handraise_worker.forums.files.staff_list import read_staff_list
from handraise_worker.forums.files.unpack import weigh

__all__ = ["ImportOptions", "read_export", "read_staff_list"]


def read_export(path: Path, options: ImportOptions, *, name: str | None = None) -> Iterator[Thread]:
    """Each thread once, repaired and within the limits. Messages call the file `name`, by default its path."""
    export = Export(path, name or str(path), options)
    # A pipe can be read only once.
    if not path.is_fifo():
        weigh(path, export.name)
    yield from export.threads(export.items())
