"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from handraise_models.errors import HandraiseError

# Each field's usual headers, without case, spaces or punctuation. An earlier one is preferred.
_USUAL_HEADERS = {
    "thread": "threadid discussionid conversationid commentthreadid threadnumber",
    "post": "postid messageid commentid entryid replyid",
    "parent": "parentid parentpostid replyto inreplyto replytoid parent",
    "title": "threadtitle discussiontitle topictitle discussionname topicname threadname title subject posttitle",
    "forum": "forumname forum categoryname category folder board channel forumid categoryid",
    "author": "authorid userid posterid author user poster username postedby createdby discussionposter "
    "authorname userfullname fullname displayname",
    "name": "authorname userfullname fullname displayname username",
    "role": "role authorrole userrole courserole usertype isstaff isinstructor staff",
    "anonymous": "anonymous isanonymous anon",
    "created_at": "createdat created postedat postdate dateposted datecreated createddate createdon postedon "
    "timestamp datetime date posted posttime timeposted timecreated createdtime time",
    "time": "time timeofday posttime timeposted timecreated createdtime",
    "text": "text posttext body postbody content postcontent messagetext commenttext",
}
# Headers that leave their field open, with what each can mean. The other columns and the cells decide.
_VAGUE_HEADERS = {
    **dict.fromkeys(["topicid", "questionid"], ("thread",)),
    **dict.fromkeys(["thread", "discussion", "conversation"], ("thread", "title")),
    "topic": ("thread", "title", "forum"),
    **dict.fromkeys(["message", "comment", "post"], ("text", "post")),
    **dict.fromkeys(["id", "postnumber"], ("post",)),
    "name": ("author", "name", "title"),
}
FIELDS = tuple(_USUAL_HEADERS)
REQUIRED = ("thread", "created_at", "text")
_NOT_A_WORD = re.compile(r"[\W_]+")
_OF_A_PERSON = re.compile(
    r"author|user|student|learner|participant|poster|writer|sender|email|(?:first|last|sur|nick)name|^from$|by$"
)
_DATE_AND_TIME = re.compile(r"\d[ ,T]+(?!00:00:00)\d\d?:\d\d")
_ID = re.compile(r"(?=\D*\d)(?:[!-~]+|[\d\s,.']+)")
_ID_OR_WORDS = re.compile(r"[a-zA-Z_-]+(?: #?\d+)?|(?=\D*\d)\S+")

Rows = Sequence[Sequence[str]]
Meanings = dict[int, list[str]]
"""For each vague column, the fields that it could hold."""


@dataclass
class Layout:
    headers: Sequence[str]
    positions: dict[str, int] = field(default_factory=dict)
    doubt: str | None = None
    """What only the person who made the table can settle."""

    def columns(self) -> dict[str, str]:
        return {name: self.headers[position] for name, position in self.positions.items()}

    def problem(self, chosen: Mapping[str, str]) -> str | None:
        found = f"Its columns are: {', '.join(header[:40] for header in self.headers[:50] if header)}"
        for name, header in chosen.items():
            if header and name not in self.positions:
                return f"there is no column {header!r} for --column {name}. {found}"
        if self.doubt:
            return f"{self.doubt}. {found}"
        # With neither authors nor roles, nobody could ever be staff.
        needed = REQUIRED if "role" in self.positions else (*REQUIRED, "author")
        if missing := [name for name in needed if name not in self.positions]:
            options = " ".join(f"--column {name}=HEADER" for name in missing)
            return f"no column was recognised as {' or '.join(missing)}. Give {options}. {found}"
        for header in self.columns().values():
            if [other.casefold() for other in self.headers].count(header.casefold()) > 1:
                return f"two columns are called {header!r}. Rename one"
        return None


def key_of(header: str) -> str:
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", header[:200])).casefold()


def check_fields(chosen: Mapping[str, str]) -> None:
    for name in chosen:
        if name not in FIELDS:
            raise HandraiseError(f"--column {name!r} is not a field. The fields are: {', '.join(FIELDS)}")


def layout_of(cells: Sequence[str], chosen: Mapping[str, str], rows: Rows = ()) -> Layout:
    """What this row means as the header of `rows`. Without rows, a vague header takes its first free meaning."""
    layout = Layout([cell.strip() for cell in cells])
    headers, positions = layout.headers, layout.positions
    by_key = {key_of(header): position for position, header in reversed(list(enumerate(headers))) if header}
    for name, header in chosen.items():
        if header and header in headers:
            positions[name] = headers.index(header)
        elif header and key_of(header) in by_key:
            positions[name] = by_key[key_of(header)]
    for name, usual in _USUAL_HEADERS.items():
        free = (by_key[key] for key in usual.split() if key in by_key and by_key[key] not in positions.values())
        if name not in chosen and (position := next(free, None)) is not None:
            positions[name] = position
    taken = {*positions, *chosen}
    # A person's name tells writers apart only where no other column does.
    taken |= set() if "author" in taken else {"name"}
    meanings = {
        by_key[key]: [name for name in names if name not in taken]
        for key, names in _VAGUE_HEADERS.items()
        if key in by_key and by_key[key] not in positions.values()
    }
    if not rows:
        for position, names in meanings.items():
            positions.update([(name, position) for name in names if name not in positions][:1])
        return layout
    _settle(layout, _fitting(layout, meanings, rows))
    # A date alone gives way to a column that holds both the date and the time.
    if "created_at" in positions and "created_at" not in chosen:
        dated = [by_key[key] for key in _USUAL_HEADERS["created_at"].split() if key in by_key]
        full = (at for at in dated if any(map(_DATE_AND_TIME.search, _column(rows, at))))
        positions["created_at"] = next(full, positions["created_at"])
        if positions.get("time") == positions["created_at"]:
            del positions["time"]
    # Where only their titles tell threads apart, one column is both.
    if "thread" in positions and "title" not in {*positions, *chosen}:
        unfit = _unfit(_column(rows, positions["thread"]))
        if "thread" in unfit or not ("title" in unfit or key_of(headers[positions["thread"]]).endswith("id")):
            positions["title"] = positions["thread"]
    # A role is enough to go by, but a writer's column that is passed over would make every post anonymous.
    if "role" in positions and "author" not in {*positions, *chosen} and not layout.doubt:
        writers = [at for key, at in by_key.items() if _OF_A_PERSON.search(key) and at not in positions.values()]
        if writers:
            layout.doubt = f"the column {headers[min(writers)]!r} could be the author. Give --column author=HEADER"
    return layout


def _fitting(layout: Layout, meanings: Meanings, rows: Rows) -> Meanings:
    """The meanings that each column's cells allow."""
    fitting: Meanings = {}
    for position, names in meanings.items():
        unfit = _unfit(_column(rows, position))
        fitting[position] = [name for name in names if name not in unfit]
    for position, names in meanings.items():
        key = key_of(layout.headers[position])
        threads = [other for other in fitting if "thread" in fitting[other] and other != position]
        if "thread" in names and not threads:
            # Nothing else can tell threads apart. A topic, though, may be a category that holds many.
            others = [name for name in fitting[position] if name != "thread" and key == "topic"]
            fitting[position] = ["thread", *others]
        elif key == "message" and "text" in fitting[position]:
            fitting[position] = ["text"]
        elif key == "name" and (thread := layout.positions.get("thread", next(iter(threads), None))) is not None:
            is_per_thread = _go_together(_column(rows, thread), _column(rows, position))
            fitting[position] = [name for name in fitting[position] if name != "title" or is_per_thread]
    return fitting


def _settle(layout: Layout, meanings: Meanings) -> None:
    for position, names in meanings.items():
        rivals = [repr(layout.headers[other]) for other in meanings if meanings[other] == names]
        if len(names) == len(rivals) == 1:
            layout.positions[names[0]] = position
        elif names and not layout.doubt:
            options = " or ".join(f"--column {name}=HEADER" for name in names)
            layout.doubt = f"the column {' or '.join(rivals)} could be the {' or the '.join(names)}. Give {options}"


def _column(rows: Rows, position: int) -> list[str]:
    return [row[position][:200].strip() if position < len(row) else "" for row in rows]


def _unfit(cells: Sequence[str]) -> set[str]:
    """The fields that these cells cannot be: `p17` is no text, a sentence is no id, and `Welcome` could be either."""
    filled = [cell for cell in cells if cell]
    if not filled:
        return set(FIELDS)
    others = [cell for cell in filled if not _ID.fullmatch(cell)]
    if 2 * len(others) < len(filled):
        return {"text", "title", "forum"}
    return set() if all(map(_ID_OR_WORDS.fullmatch, others)) else {"thread", "post"}


def _go_together(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether each value of either column always stands beside the same value of the other."""
    pairs = {pair for pair in zip(first, second, strict=True) if all(pair)}
    return len(pairs) == len(dict(pairs)) == len({value for _, value in pairs})
