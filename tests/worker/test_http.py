"""The shared client, against servers on loopback. Other addresses meet only pure functions."""

import gzip
import logging
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from handraise.demo.local_server import LocalServer, Response
from handraise_worker import http
from handraise_worker.forums import errors
from handraise_worker.http import ForumClient, web_address
from handraise_worker.network import is_loopback, is_public
from tests.support.forums.reader import local_client
from tests.support.logs import logged

TOKEN = {"Authorization": "Bearer s3cret"}


class Script(LocalServer):
    """Gives its responses in order, then repeats the last."""

    stop_check_seconds = 0.002

    def __init__(self, *responses):
        super().__init__()
        self.responses = list(responses) or [Response({"ok": True})]
        self.requests = []

    def respond(self, request):
        self.requests.append(request)
        return self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]


@contextmanager
def raw_server(*handlers):
    """Hands one connection to each handler in turn, and gives the port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            for handle in handlers:
                with suppress(OSError), listener.accept()[0] as connection:
                    handle(connection)

        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def sends(data):
    def handle(connection):
        connection.recv(65536)
        connection.sendall(data)

    return handle


def redirect(location):
    return Response(b"", 302, {"Location": location})


def to_loopback(host):
    return ["127.0.0.1"]


def named(server, host):
    return server.url.replace("127.0.0.1", host)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fc00::1", "fec0::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_it_knows_private_addresses(address):
    assert not is_public(address)


def test_it_knows_public_addresses():
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))


def test_it_knows_loopback_without_a_lookup():
    assert all(map(is_loopback, ["http://localhost:8/x", "http://127.0.0.2", "http://[::1]:8"]))
    assert not any(map(is_loopback, ["https://localhost.example.edu", "http://10.0.0.1", "http://[", ""]))


@pytest.mark.parametrize("url", ["", "example.edu", "ftp://example.edu", "https://", "http://a:99999", "http://u:p@a"])
def test_it_refuses_what_is_no_web_address(url):
    with pytest.raises(errors.ForumError, match="address"):
        web_address(url)


@pytest.mark.parametrize("credentials", [None, TOKEN])
@pytest.mark.parametrize("host", ["127.0.0.1", "forum.test"])
def test_it_refuses_a_private_host_and_names_the_setting(host, credentials):
    with Script() as server, ForumClient(["other.test"], resolver=to_loopback) as client:
        with pytest.raises(errors.ForumError, match="HANDRAISE_PRIVATE_HOSTS"):
            client.get(named(server, host), credentials=credentials)
        assert server.requests == []


def test_it_connects_to_the_address_that_it_checked():
    answers = [["127.0.0.1"]]
    with Script() as server, ForumClient([" Forum.Test"], resolver=lambda host: answers.pop()) as client:
        assert client.get(named(server, "forum.test")).json() == {"ok": True}
        assert server.requests[0].headers["host"].startswith("forum.test:")


@pytest.mark.parametrize("credentials", [None, TOKEN])
def test_it_refuses_a_redirect_to_a_private_host(credentials):
    with Script() as inner, Script(redirect(named(inner, "inner.test"))) as outer:
        client = ForumClient(["forum.test"], resolver=to_loopback)
        with client, pytest.raises(errors.ForumError, match="HANDRAISE_PRIVATE_HOSTS"):
            client.get(named(outer, "forum.test"), credentials=credentials)
        assert inner.requests == []


def test_credentials_follow_a_redirect_only_within_the_site():
    with (
        Script() as other,
        Script(redirect("/new"), Response([]), redirect(other.url)) as site,
        local_client() as client,
    ):
        assert client.get(site.url, credentials=TOKEN).json() == []
        assert (site.requests[1].path, site.requests[1].headers["authorization"]) == ("/new", "Bearer s3cret")
        with pytest.raises(errors.ForumError, match="another site"):
            client.get(site.url, credentials=TOKEN)
        with pytest.raises(errors.ForumError, match="another site"):
            client.post_form(site.url, {"wstoken": "s3cret"})
        assert other.requests == []
        assert client.get(site.url).json() == {"ok": True}


def test_it_sends_no_credentials_unencrypted_to_a_public_host(monkeypatch):
    monkeypatch.setattr("handraise_worker.network.is_public", lambda address: True)
    with Script() as server, ForumClient([], resolver=to_loopback) as client:
        with pytest.raises(errors.ForumError, match="https://"):
            client.get(named(server, "forum.test"), credentials=TOKEN)
        assert server.requests == []


@pytest.mark.parametrize(("location", "message"), [("/again", "more than 5 times"), ("mailto:a", "not a web address")])
def test_it_gives_up_on_a_redirect_that_leads_nowhere(location, message):
    with (
        Script(redirect(location)) as server,
        local_client() as client,
        pytest.raises(errors.ForumError, match=message),
    ):
        client.get(server.url)


def test_it_ignores_a_proxy_in_the_environment(monkeypatch):
    with Script() as proxy, Script() as server:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with local_client() as client:
            client.get(server.url)
    assert (len(proxy.requests), len(server.requests)) == (0, 1)


def test_it_paces_every_attempt_and_backs_off():
    paced, slept = [], []
    responses = Response(b"", 502), Response(b"", 429, {"Retry-After": "3"}), Response([1])
    with Script(*responses) as server, local_client(pace=paced.append, sleep=slept.append) as client:
        assert client.get(server.url).json() == [1]
    assert paced == [server.url.removeprefix("http://")] * 3
    assert slept == [0.5, 3]


@pytest.mark.parametrize(
    ("status", "value", "seconds"),
    [(429, "900", 900), (503, "120", 120), (429, "soon", 60), (429, "-5", 60), (429, "nan", 60), (429, "1e99", 86400)],
)
def test_it_hands_a_long_or_lasting_throttle_to_the_caller(status, value, seconds):
    with Script(Response(b"", status, {"Retry-After": value})) as server, local_client() as client:
        with pytest.raises(errors.Throttled) as raised:
            client.get(server.url)
        assert raised.value.retry_after == timedelta(seconds=seconds)


def test_it_reads_a_retry_date_by_the_forums_clock():
    then = datetime(2001, 1, 1, tzinfo=UTC)
    dates = f"Date: {format_datetime(then)}\r\nRetry-After: {format_datetime(then + timedelta(hours=1))}"
    with raw_server(sends(f"HTTP/1.1 429 No\r\n{dates}\r\n\r\n".encode())) as port, local_client() as client:
        with pytest.raises(errors.Throttled) as raised:
            client.get(f"http://127.0.0.1:{port}")
        assert raised.value.retry_after == timedelta(hours=1)


def test_it_tries_again_after_a_dropped_connection():
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n"
    with raw_server(sends(b""), sends(head + b"["), sends(head + b"[1]")) as port, local_client() as client:
        assert client.get(f"http://127.0.0.1:{port}").json() == [1]


def test_it_says_when_a_forum_is_down():
    with socket.socket() as unlistening, local_client() as client:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(errors.Unavailable, match="Could not connect"):
            client.get(f"http://127.0.0.1:{unlistening.getsockname()[1]}")


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_the_time_limit_covers_an_answer_that_trickles(start):
    def trickle(connection):
        sends(start)(connection)
        while True:
            connection.sendall(b"1")
            time.sleep(0.01)

    gives_up = pytest.raises(errors.ForumError, match="did not answer within")
    with raw_server(trickle) as port, local_client(max_seconds=0.1) as client, gives_up:
        client.get(f"http://127.0.0.1:{port}")


def test_the_size_limit_counts_decompressed_bytes():
    small, large = (
        Response(gzip.compress(b"[]".ljust(size)), 200, {"Content-Encoding": "gzip"}) for size in (9, 10**7)
    )
    with Script(small, large) as server, local_client(max_bytes=10**6) as client:
        assert client.get(server.url).json() == []
        with pytest.raises(errors.Unreadable, match="more than 1 MB"):
            client.get(server.url)


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response({}, 401), errors.AuthError),
        (Response({}, 403), errors.Refused),
        (Response({}, 404), errors.NotFound),
        (Response({}, 410), errors.NotFound),
        (Response("<html>Not Found</html>", 404), errors.NoSuchPage),
        (Response({}, 422), errors.ForumError),
        (Response({}, 500), errors.Unavailable),
        (Response("<html>Maintenance</html>"), errors.ForumError),
        (Response(b'{"s3cret": '), errors.Unreadable),
        (Response(b"[" * 100_000), errors.Unreadable),
    ],
)
def test_each_failure_has_its_kind_and_shows_no_secret(response, kind, caplog):
    caplog.set_level(logging.DEBUG)
    with Script(response) as server, local_client() as client, pytest.raises(errors.ForumError) as raised:
        client.get(f"{server.url}/s3cret", {"key": "s3cret"}, credentials=TOKEN).json()
    assert type(raised.value) is kind
    assert "s3cret" not in str(raised.value) + caplog.text + logged(caplog)


def test_it_repairs_lone_surrogates_and_nul():
    with Script(Response(rb'["a\ud83d\u0000\ud83d\ude00"]')) as server, local_client() as client:
        assert client.get(server.url).json() == ["a\ufffd😀"]


def test_it_refuses_a_token_that_would_break_the_header():
    with Script() as server, local_client() as client, pytest.raises(errors.AuthError, match="Copy it again"):
        client.get(server.url, credentials={"Api-Key": "s3cret\r\nX: 1"})


def test_it_posts_a_webhook_once():
    responses = Response(b"ok"), Response(b"no_service", 404), Response(b"", 500)
    with Script(*responses) as server, local_client() as client:
        client.post_webhook(server.url, {"text": "3 threads are waiting"})
        for status in (404, 500):
            with pytest.raises(errors.ForumError, match=f"HTTP {status}"):
                client.post_webhook(server.url, {"text": "again"})
    assert [request.headers["content-type"] for request in server.requests] == ["application/json"] * 3


def test_it_checks_the_certificate_against_the_hosts_name(tmp_path, monkeypatch):
    pem = tmp_path / "forum.pem"
    pem.write_bytes(_self_signed("forum.test"))
    server_side = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    server_side.load_cert_chain(pem)

    def secure(connection):
        with server_side.wrap_socket(connection, server_side=True) as secured:
            sends(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n[]")(secured)

    def get(host):
        with raw_server(secure) as port, ForumClient([host], resolver=to_loopback) as client:
            return client.get(f"https://{host}:{port}").json()

    with pytest.raises(errors.ForumError, match="certificate"):
        get("forum.test")
    monkeypatch.setattr(http, "tls_context", lambda: ssl.create_default_context(cafile=pem))
    assert get("forum.test") == []
    with pytest.raises(errors.ForumError, match="certificate"):
        get("other.test")


def _self_signed(host):
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string(f"CN={host}"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
