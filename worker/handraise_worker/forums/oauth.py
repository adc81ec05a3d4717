"""Asking an OAuth2 token endpoint for a token."""

from http import HTTPStatus

from msgspec import Struct

from handraise_worker.forums.errors import AuthError, ForumError, NotFound, Unreadable
from handraise_worker.forums.translate import shaped
from handraise_worker.http import ForumClient, Params


class Grant(Struct):
    access_token: str
    refresh_token: str = ""
    expires_in: float = 3600


def request_grant(client: ForumClient, url: str, form: Params, *, cure: str) -> Grant:
    # An authorisation code works only once.
    answer = client.post_form(url, form, repeatable="code" not in form)
    if answer.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        raise AuthError(f"{answer.host} would not issue a token (HTTP {answer.status}). {cure}")
    try:
        return shaped(answer.json(), Grant, "The grant")
    except (NotFound, Unreadable):
        # These two would be blamed on whichever thread was being read.
        raise ForumError(f"{answer.host} did not answer a request for a token with one. Check the address.") from None
