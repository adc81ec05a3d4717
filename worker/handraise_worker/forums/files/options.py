"""What a person can say about a file that the file does not say itself."""

from msgspec import Struct

from handraise_models.errors import HandraiseError


class ImportOptions(Struct, kw_only=True, omit_defaults=True):
    columns: dict[str, str] = {}
    """For tables: field -> header. An empty header says that no column holds the field."""
    date_format: str | None = None
    """For tables, in the codes of `strptime`."""
    timezone: str | None = None
    """For tables: the zone of times that name none. UTC by default."""
    encoding: str | None = None
    """For tables and staff lists that are neither UTF-8 nor UTF-16, such as `cp1252`."""
    html: bool = False
    """For tables: every text is HTML. Otherwise tags among the words are the writer's own."""
    url: str | None = None
    """The forum's or class's address, from which links are built."""

    @property
    def base(self) -> str | None:
        """`url` without a query or a closing slash."""
        if not self.url:
            return None
        address = self.url.strip().partition("?")[0].partition("#")[0].rstrip("/")
        if not address.lower().startswith(("https://", "http://")):
            raise HandraiseError("The forum's address (--url) must start with https:// or http://")
        return address
