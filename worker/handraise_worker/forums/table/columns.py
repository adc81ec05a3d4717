"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from handraise_models.errors import HandraiseError

# Each field's usual headers, without case, spaces or punctuation. An earlier one is preferred.
_USUAL_HEADERS = {
    "thread": "threadid discussionid topicid conversationid commentthreadid questionid threadnumber "
    "thread discussion topic conversation",
    "post": "postid messageid commentid entryid replyid postnumber id",
    "parent": "parentid parentpostid replyto inreplyto replytoid parent",
    "title": "threadtitle discussiontitle topictitle discussionname topicname threadname title subject posttitle",
    "forum": "forumname forum categoryname category folder board channel forumid categoryid",
    "author": "authorid userid posterid author user poster username postedby createdby discussionposter "
    "authorname userfullname fullname displayname name",
    "name": "authorname userfullname fullname displayname username",
    "role": "role authorrole userrole courserole usertype isstaff isinstructor staff",
    "anonymous": "anonymous isanonymous anon",
    "created_at": "createdat created postedat postdate dateposted datecreated createddate createdon postedon "
    "posttime timecreated timestamp datetime posted date time",
    "time": "time posttime",
    "text": "text posttext body postbody message content postcontent messagetext commenttext comment post",
}
FIELDS = tuple(_USUAL_HEADERS)
REQUIRED = ("thread", "created_at", "text")
_NOT_A_WORD = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Layout:
    headers: Sequence[str]
    positions: Mapping[str, int]

    def columns(self) -> dict[str, str]:
        return {field: self.headers[position] for field, position in self.positions.items()}

    def problem(self, chosen: Mapping[str, str]) -> str | None:
        found = f"Its columns are: {', '.join(header[:40] for header in self.headers[:50] if header)}"
        for field, header in chosen.items():
            if header and field not in self.positions:
                return f"there is no column {header!r} for --column {field}. {found}"
        # With neither authors nor roles, nobody could ever be staff.
        needed = REQUIRED if "role" in self.positions else (*REQUIRED, "author")
        if missing := [field for field in needed if field not in self.positions]:
            options = " ".join(f"--column {field}=HEADER" for field in missing)
            return f"no column was recognised as {' or '.join(missing)}. Give {options}. {found}"
        for header in self.columns().values():
            if [other.casefold() for other in self.headers].count(header.casefold()) > 1:
                return f"two columns are called {header!r}. Rename one"
        return None


def key_of(header: str) -> str:
    return _NOT_A_WORD.sub("", unicodedata.normalize("NFKC", header[:200])).casefold()


def check_fields(chosen: Mapping[str, str]) -> None:
    for field in chosen:
        if field not in FIELDS:
            raise HandraiseError(f"--column {field!r} is not a field. The fields are: {', '.join(FIELDS)}")


def layout_of(cells: Sequence[str], chosen: Mapping[str, str]) -> Layout:
    """What this row would mean as the header."""
    headers = [cell.strip() for cell in cells]
    by_key = {key_of(header): position for position, header in reversed(list(enumerate(headers))) if header}
    positions = {}
    for field, header in chosen.items():
        if header and header in headers:
            positions[field] = headers.index(header)
        elif header and key_of(header) in by_key:
            positions[field] = by_key[key_of(header)]
    for field, usual in _USUAL_HEADERS.items():
        free = (by_key[key] for key in usual.split() if key in by_key and by_key[key] not in positions.values())
        if field not in chosen and (position := next(free, None)) is not None:
            positions[field] = position
    # A column called "post" holds the text, unless another does.
    if "post" not in {*positions, *chosen} and "post" in by_key and by_key["post"] not in positions.values():
        positions["post"] = by_key["post"]
    return Layout(headers, positions)
