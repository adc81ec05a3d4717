"""The one HTTP client for forums and webhooks. It owns limits, retries, redirects and the meaning of errors.

Messages name the host and never the path, the query or the body, any of which can hold a secret. For the same
reason requests go straight to the connection pool: httpx's own client logs every address.
"""

import json
import ssl
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any, Self

import httpcore2
import httpx2

from handraise_models.repair import repaired_json
from handraise_models.threads import MAX_NESTING
from handraise_worker.forums.errors import (
    AuthError,
    ForumError,
    NoSuchPage,
    NotFound,
    Refused,
    Throttled,
    Unavailable,
    Unreadable,
)
from handraise_worker.network import GuardedNetwork, Resolver, resolve, tls_context

MAX_RESPONSE_BYTES = 50_000_000
MAX_RESPONSE_SECONDS = 30.0
MAX_REDIRECTS = 5
BACK_OFF_SECONDS = (0.5, 2.0)
LONGEST_SLEEP = timedelta(seconds=10)
"""A forum that asks for a longer wait gets it through `Throttled`, which frees the worker."""
DEFAULT_WAIT = timedelta(minutes=1)
LONGEST_WAIT = timedelta(days=1)

_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "handraise"}
_REDIRECTS = (301, 302, 303, 307, 308)
_DEFAULT_PORTS = {"http": 80, "https": 443}

Params = Mapping[str, Any]


def web_address(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url.strip())
        usable = parsed.scheme in _DEFAULT_PORTS and parsed.host and 0 < _port(parsed) < 2**16
    except (httpx2.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise ForumError("That is not a web address. It should start with https://.")
    if parsed.userinfo:
        raise ForumError("Leave the name and password out of the address, and give the token on its own.")
    return parsed


def origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _port(url: httpx2.URL) -> int:
    return _DEFAULT_PORTS[url.scheme] if url.port is None else url.port


@dataclass(frozen=True, repr=False)
class Answer:
    host: str
    status: int
    headers: httpx2.Headers
    body: bytes
    next_page: str | None
    """The `Link` header's next address."""

    @property
    def is_web_page(self) -> bool:
        return self.body[:200].lstrip().startswith(b"<")

    @property
    def is_throttled(self) -> bool:
        # Canvas throttles with a 403.
        return (
            self.status == HTTPStatus.TOO_MANY_REQUESTS
            or (self.status == HTTPStatus.FORBIDDEN and b"Rate Limit Exceeded" in self.body)
            or (self.status == HTTPStatus.SERVICE_UNAVAILABLE and "Retry-After" in self.headers)
        )

    def check(self) -> None:
        """Raise what an unsuccessful status means."""
        cure = "Check the token, or make a new one and save it in the course's settings."
        if self.status == HTTPStatus.UNAUTHORIZED:
            raise AuthError(f"{self.host} rejected the token (HTTP 401). {cure}")
        if self.status == HTTPStatus.FORBIDDEN:
            raise Refused(f"{self.host} refused access (HTTP 403). {cure}")
        if self.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            if self.is_web_page:
                raise NoSuchPage(f"{self.host} has no API at this address (HTTP {self.status}). Check the address.")
            raise NotFound(f"{self.host} does not have this, or hides it from the token (HTTP {self.status}).")
        if self.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise ForumError(f"{self.host} did not accept the request (HTTP {self.status}).")

    def json(self) -> Any:
        """The body of a successful answer."""
        self.check()
        if self.is_web_page:
            raise ForumError(f"{self.host} sent a web page instead of data. It may be down, or the address is wrong.")
        try:
            return json.loads(repaired_json(self.body).decode("utf-8-sig", errors="replace"))
        except RecursionError:
            raise Unreadable(f"{self.host} sent JSON nested more than {MAX_NESTING} levels deep.") from None
        except ValueError:
            raise Unreadable(f"{self.host} sent broken JSON.") from None


class ForumClient:
    """Sends one request at a time, so each job makes its own. `pace` is told the host before every request."""

    def __init__(
        self,
        private_hosts: Collection[str],
        pace: Callable[[str], None] = lambda host: None,
        *,
        sleep: Callable[[float], None] = time.sleep,
        resolver: Resolver = resolve,
        max_bytes: int = MAX_RESPONSE_BYTES,
        max_seconds: float = MAX_RESPONSE_SECONDS,
    ) -> None:
        self._pace = pace
        self._sleep = sleep
        self._max_bytes = max_bytes
        self._max_seconds = max_seconds
        self._network = GuardedNetwork(private_hosts, resolver)
        self._pool = httpcore2.ConnectionPool(ssl_context=tls_context(), network_backend=self._network)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.close()

    def get(self, url: str, params: Params | None = None, *, credentials: Mapping[str, str] | None = None) -> Answer:
        """`credentials` are headers. Throttling and server errors are raised; other statuses are the caller's."""
        if not all(value.isascii() and value.isprintable() for value in (credentials or {}).values()):
            raise AuthError("The token holds characters that no token has. Copy it again.")
        headers = {**_HEADERS, **(credentials or {})}
        request = httpx2.Request("GET", web_address(url), params=params, headers=headers)
        return self._send(request, confidential=bool(credentials), repeatable=True)

    def post_form(self, url: str, form: Params, *, repeatable: bool = True) -> Answer:
        """Send a form that holds credentials."""
        request = httpx2.Request("POST", web_address(url), data=form, headers=_HEADERS)
        return self._send(request, confidential=True, repeatable=repeatable)

    def post_webhook(self, url: str, payload: Mapping[str, Any]) -> None:
        """Deliver JSON to a Slack-compatible webhook. A failure is not retried here, since it may have arrived."""
        headers = {**_HEADERS, "Accept": "*/*", "Content-Type": "application/json"}
        request = httpx2.Request("POST", web_address(url), content=json.dumps(payload), headers=headers)
        answer = self._send(request, confidential=True, repeatable=False)
        if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise ForumError(f"{answer.host} refused the webhook (HTTP {answer.status}). Check its address.")

    def _send(self, request: httpx2.Request, *, confidential: bool, repeatable: bool) -> Answer:
        pauses = list(BACK_OFF_SECONDS)
        while True:
            try:
                answer = self._follow(request, confidential)
            except Unavailable:
                if not (pauses and repeatable):
                    raise
                self._sleep(pauses.pop(0))
                continue
            if not answer.is_throttled:
                return answer
            wait = _retry_after(answer.headers)
            if not pauses or (wait is not None and wait > LONGEST_SLEEP):
                wait = wait if wait and wait > LONGEST_SLEEP else DEFAULT_WAIT
                raise Throttled(f"{answer.host} asked for a pause of {wait.total_seconds():.0f} seconds.", wait)
            pause = pauses.pop(0)
            self._sleep(pause if wait is None else wait.total_seconds())

    def _follow(self, request: httpx2.Request, confidential: bool) -> Answer:
        """Before either refusal the address is checked, since a private one is the first thing to put right."""
        url = request.url
        if confidential and url.scheme == "http" and not self._network.trusts(*_host_and_port(url)):
            self._network.checked_addresses(*_host_and_port(url))
            raise ForumError(f"Credentials are never sent unencrypted to {url.host}. Use its https:// address.")
        for _ in range(MAX_REDIRECTS + 1):
            answer = self._exchange(request, url)
            if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR and not answer.is_throttled:
                raise Unavailable(f"{answer.host} is failing (HTTP {answer.status}). Try again later.")
            if answer.status not in _REDIRECTS or "Location" not in answer.headers:
                return answer
            try:
                url = web_address(str(url.join(answer.headers["Location"])))
            except (ForumError, httpx2.InvalidURL, ValueError):
                raise ForumError(f"{answer.host} redirects to something that is not a web address.") from None
            # Following without the credentials would give a stranger's view, where private threads look deleted.
            if confidential and origin(url) != origin(request.url):
                self._network.checked_addresses(*_host_and_port(url))
                raise ForumError(
                    f"{answer.host} redirects to {origin(url)}, and credentials never follow to another site. "
                    "If it has moved, use the new address."
                )
        raise ForumError(f"{answer.host} redirects more than {MAX_REDIRECTS} times.")

    def _exchange(self, request: httpx2.Request, url: httpx2.URL) -> Answer:
        host = url.netloc.decode()
        self._pace(host)
        self._network.deadline = time.monotonic() + self._max_seconds
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        request.headers["Host"] = host
        try:
            with self._pool.stream(request.method, target, headers=request.headers.raw, content=request.read()) as raw:
                response = httpx2.Response(raw.status, headers=raw.headers, stream=_Body(raw.iter_stream()))
                # Layers of packing could keep the decoder busy for hours without giving a byte.
                if "," in response.headers.get("Content-Encoding", ""):
                    raise Unreadable(f"{host} sent an answer that is compressed more than once.")
                body = self._within_limit(response.iter_bytes(), host)
        except httpcore2.TimeoutException:
            raise ForumError(f"{host} did not answer within {self._max_seconds:.0f} seconds.") from None
        except httpcore2.ConnectError as error:
            if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args):
                raise ForumError(f"{host} has a certificate that is expired, untrusted or not its own.") from None
            raise Unavailable(f"Could not connect to {host}. It may be down, or the address is wrong.") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpx2.DecodingError):
            raise Unavailable(f"{host} broke off its answer. Try again later.") from None
        return Answer(host, raw.status, response.headers, body, response.links.get("next", {}).get("url"))

    def _within_limit(self, chunks: Iterable[bytes], host: str) -> bytes:
        body = bytearray()
        for chunk in chunks:
            body += chunk
            if len(body) > self._max_bytes:
                raise Unreadable(f"{host} sent an answer of more than {self._max_bytes / 1e6:g} MB.")
        return bytes(body)


class _Body(httpx2.SyncByteStream):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks


def _host_and_port(url: httpx2.URL) -> tuple[str, int]:
    return url.raw_host.decode(), _port(url)


def _retry_after(headers: httpx2.Headers) -> timedelta | None:
    value = headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        until = _http_date(value)
        if until is None:
            return None
        # The forum's own clock, where it gives one, is the one that its date was written by.
        seconds = (until - (_http_date(headers.get("Date", "")) or datetime.now(UTC))).total_seconds()
    return timedelta(seconds=min(max(0.0, seconds), LONGEST_WAIT.total_seconds()))


def _http_date(value: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
