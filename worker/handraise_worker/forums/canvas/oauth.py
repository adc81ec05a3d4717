"""Signing in to Canvas with a developer key, which its terms require of a shared service."""

import re
from urllib.parse import urlencode

from handraise_worker.forums.errors import AuthError, ForumError
from handraise_worker.forums.oauth import request_grant
from handraise_worker.http import ForumClient, origin, web_address
from handraise_worker.settings import Settings

_CURE = "Check the developer key, then connect the course to Canvas again."


def site_and_course(course_url: str) -> tuple[str, str]:
    url = web_address(course_url)
    match = re.match(r"(.*?)(?:/api/v1)?/courses/([\d~]+)(?:/|$)", url.path)
    if not match:
        raise ForumError("A Canvas course's address ends in its number, like /courses/123. Copy it from the browser.")
    return origin(url) + match[1], match[2]


def authorize_url(course_url: str, *, client_id: str, redirect_uri: str, state: str) -> str:
    """Where to send the browser. Canvas sends it back to `redirect_uri` with `state` and a `code`."""
    site, _ = site_and_course(course_url)
    query = {"client_id": client_id, "response_type": "code", "redirect_uri": redirect_uri, "state": state}
    return f"{site}/login/oauth2/auth?{urlencode(query)}"


def exchange_code(
    client: ForumClient, course_url: str, *, client_id: str, client_secret: str, redirect_uri: str, code: str
) -> dict[str, str]:
    """The secrets to store for the course. With them, the connector renews its own token."""
    site, _ = site_and_course(course_url)
    key = {"client_id": client_id, "client_secret": client_secret}
    form = {"grant_type": "authorization_code", "redirect_uri": redirect_uri, "code": code, **key}
    grant = request_grant(client, f"{site}/login/oauth2/token", form, cure=_CURE)
    return {"token": grant.access_token, "refresh_token": grant.refresh_token}


def developer_key(settings: Settings, course_url: str) -> dict[str, str]:
    """Empty but for the Canvas that an admin named, since the key's secret is sent to the course's host."""
    site, client_id, secret = settings.canvas_url, settings.canvas_client_id, settings.canvas_client_secret
    if site and client_id and secret and origin(web_address(site)) == origin(web_address(course_url)):
        return {"client_id": client_id, "client_secret": secret}
    return {}


def renew(client: ForumClient, site: str, secrets: dict[str, str], key: dict[str, str]) -> None:
    if not key:
        raise AuthError(f"The token cannot be renewed, as no developer key is set for {site}. {_CURE}")
    form = {"refresh_token": secrets["refresh_token"], **key}
    grant = request_grant(client, f"{site}/login/oauth2/token", {"grant_type": "refresh_token", **form}, cure=_CURE)
    secrets["token"] = grant.access_token
    secrets["refresh_token"] = grant.refresh_token or secrets["refresh_token"]
