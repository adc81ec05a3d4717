"""Every table, for code that needs them all: migrations' tests and backups."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

import handraise_store
from handraise_store.base import Base


def whole_schema() -> MetaData:
    """The search index is not here: each database has its own kind, and it can be rebuilt from the posts."""
    for module in iter_modules(handraise_store.__path__):
        import_module(f"{handraise_store.__name__}.{module.name}")
    return Base.metadata
