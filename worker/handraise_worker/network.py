"""Sockets that reach only public addresses, and that give up at a deadline."""

import functools
import ipaddress
import socket
import ssl
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any
from urllib.parse import urlsplit

import certifi
import httpcore2

from handraise_worker.forums.errors import ForumError

Resolver = Callable[[str], list[str]]

CONNECT_SECONDS = 10.0
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        carried = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if carried:
            return is_public(str(carried))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def is_loopback(url: str) -> bool:
    """Whether the address names this machine in so many words. Nothing is looked up."""
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Loading the authorities takes tens of milliseconds, so every client shares one context."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


class GuardedNetwork(httpcore2.NetworkBackend):
    """Connects to the very addresses that it has checked, so a name that changes its answer gains nothing."""

    def __init__(self, private_hosts: Collection[str], resolver: Resolver) -> None:
        self._private_hosts = {host.strip().lower().replace("[", "").replace("]", "") for host in private_hosts}
        self._resolver = resolver
        self.deadline = 0.0
        """On the monotonic clock. A limit on each read would let a trickling answer run for ever."""

    def trusts(self, host: str, port: int) -> bool:
        return not self._private_hosts.isdisjoint([host, f"{host}:{port}"])

    def checked_addresses(self, host: str, port: int) -> list[str]:
        try:
            addresses = self._resolver(host)
        except (OSError, UnicodeError):
            raise ForumError(f"No server named {host} was found. Check the address.") from None
        if not self.trusts(host, port) and not all(map(is_public, addresses)):
            raise ForumError(
                f"{host} is a private or loopback address. If it is yours, add {host} to HANDRAISE_PRIVATE_HOSTS."
            )
        return addresses

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore2.ReadTimeout
        return left

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        failure: Exception = httpcore2.ConnectError()
        for address in self.checked_addresses(host, port):
            try:
                stream = httpcore2.SyncBackend().connect_tcp(address, port, min(CONNECT_SECONDS, self.seconds_left()))
                return _TimedStream(stream, self.seconds_left)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
                failure = error
        raise failure


class _TimedStream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream, seconds_left: Callable[[], float]) -> None:
        self._stream = stream
        self._seconds_left = seconds_left

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._seconds_left())

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._seconds_left())
        return _TimedStream(secured, self._seconds_left)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
