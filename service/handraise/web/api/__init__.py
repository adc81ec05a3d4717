"""The JSON API. Importing a module of views adds them to the blueprint."""

from handraise.web.api import changes, openapi, reading
from handraise.web.api.operations import bp

__all__ = ["bp", "changes", "openapi", "reading"]
