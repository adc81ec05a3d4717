"""What the sync job asks of a live forum. A connector only translates: it keeps no state between runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from handraise_models.threads import Thread

if TYPE_CHECKING:
    from handraise_worker.http import ForumClient


@dataclass
class Access:
    """How to reach one course's forum."""

    url: str
    """The course's address, as a person would paste it."""
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    """`token`, and whatever else the platform needs. A connector writes renewed tokens here; the job stores them."""
    options: dict[str, str] = field(default_factory=dict)
    developer_key: dict[str, str] = field(default_factory=dict, repr=False)
    """The installation's own OAuth2 client for this site. It is never stored with a course, so it can be rotated."""


@dataclass(frozen=True)
class Setting:
    """Something besides the address that a platform asks for when connecting."""

    name: str
    label: str
    help: str = ""
    secret: bool = False
    required: bool = False


@dataclass(frozen=True)
class Listed:
    """A thread as the forum's list shows it."""

    id: str
    fingerprint: str
    """Differs whenever the row suggests that the thread changed."""
    pinned: bool = False
    hint: dict[str, Any] = field(default_factory=dict)
    """JSON that `read_thread` needs from the row. It is stored, so it holds no post text and no names."""


@dataclass(frozen=True)
class Page:
    threads: list[Listed]
    next: str | None
    """An opaque cursor for the next page, good in a later run too. None on the last page."""
    complete: bool = True
    """False when the forum held something back, so that absence from this listing proves nothing."""


@dataclass(frozen=True)
class Person:
    id: str
    name: str | None = None
    staff: bool = False
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Deadline:
    title: str
    due_at: datetime


@dataclass(frozen=True)
class Survey:
    """What the platform says of the course as a whole."""

    title: str | None = None
    people: list[Person] = field(default_factory=list)
    """Those with a role or group beyond student. It adds to the staff, so a roster that fails demotes nobody."""
    deadlines: list[Deadline] = field(default_factory=list)
    blind_spots: list[str] = field(default_factory=list)
    """What this token cannot read, in sentences for staff."""
    knows_deadlines: bool = True
    """False when due dates could not be read in full: those known before still stand."""

    @classmethod
    def of(
        cls, title: str | None, people: list[Person] | None, deadlines: list[Deadline] | None, blind_spots: list[str]
    ) -> "Survey":
        """None stands for what could not be read."""
        return cls(title, people or [], deadlines or [], blind_spots, deadlines is not None)


class Connector(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    example_url: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]]
    """The token first."""
    requests_per_minute: ClassVar[int]
    """A pace well below the platform's limit."""
    lists_by_activity: ClassVar[bool] = False
    """A poll's listing puts changed threads first, so it can stop at an unchanged one that is not pinned."""

    def __init__(self, client: "ForumClient", access: Access) -> None:
        self.client = client
        self.access = access

    @abstractmethod
    def survey(self) -> Survey:
        """Test the credentials and describe the course. It runs when connecting and at each sweep."""

    @abstractmethod
    def list_threads(self, cursor: str | None, *, sweep: bool) -> Page:
        """One page of threads, newest first. A sweep asks for the order that shifts least between pages."""

    @abstractmethod
    def read_thread(self, listed: Listed) -> Thread:
        """The whole thread, with all its posts. Raises `NotFound` when the forum no longer shows it."""
