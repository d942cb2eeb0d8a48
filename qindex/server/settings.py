"""What the operator of a server decides."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

import idna

from qindex.errors import QindexError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_MOST_DAYS = 3650


@dataclass
class Settings:
    """Origins, hosts and the root path are given as people type them, and kept as browsers
    send them."""

    token: str = field(repr=False)
    read_token: str | None = field(default=None, repr=False)  # without one, anyone may read
    exposed: Sequence[str] = ()  # the metadata columns that may be shown and filtered on
    origins: Sequence[str] = ()  # of other sites' pages that may read
    hosts: Sequence[str] = ()  # the names that it answers to, beside loopback's; "*" for any
    root_path: str = ""  # under which a proxy serves it
    queue: int = 128  # requests of one kind that may be under way
    unanswered_days: float | None = None  # for which questions that found no answer are kept

    def __post_init__(self) -> None:
        for name, token in (("QINDEX_TOKEN", self.token), ("QINDEX_READ_TOKEN", self.read_token)):
            if token is not None and not (token.isascii() and token.isprintable() and token):
                raise QindexError(f"The token is empty or not plain ASCII. Check {name}.")
        if self.read_token == self.token:
            raise QindexError(
                "QINDEX_READ_TOKEN is the same as QINDEX_TOKEN, so every reader could write. "
                "Give it another value."
            )
        if self.unanswered_days is not None and not 0 < self.unanswered_days <= _MOST_DAYS:
            raise QindexError(
                f"Cannot keep questions for {self.unanswered_days:g} days. "
                f"Give --keep-unanswered a number over 0, and up to {_MOST_DAYS:,}."
            )
        self.origins = list(map(_origin, self.origins))
        self.hosts = list(map(_host, ["localhost", "127.0.0.1", "::1", *self.hosts]))
        self.root_path = _root_path(self.root_path)

    @property
    def private(self) -> bool:
        return self.read_token is not None

    def answers_to(self, host_header: str) -> bool:
        name = re.sub(r"\.?(:\d*)?$", "", host_header.lower(), count=1)
        return any(
            name.endswith(host[1:]) if host.startswith("*") else name == host for host in self.hosts
        )


def _origin(given: str) -> str:
    if given == "*":
        return given
    try:
        url = urlsplit(given.strip().rstrip("/"))
        if not url.scheme or url.path or url.query or url.fragment or "@" in url.netloc:
            raise ValueError
        port = "" if url.port in (None, _DEFAULT_PORTS.get(url.scheme)) else f":{url.port}"
        return f"{url.scheme}://{_ascii_name(url.hostname or '')}{port}"
    except ValueError as error:
        raise QindexError(
            f"{given} is not an origin. Give --origin one such as https://example.com."
        ) from error


def _host(given: str) -> str:
    """A port is dropped: only the name tells this server's pages from another site's."""
    if given == "*":
        return given
    try:
        name = given.strip().rpartition("//")[2]
        if name.count(":") < 2 or name.startswith("["):  # or else it is a bare IPv6 address
            name = urlsplit(f"//{name}").hostname or ""
        return "*." * name.startswith("*.") + _ascii_name(name.removeprefix("*.")).rstrip(".")
    except ValueError as error:
        raise QindexError(
            f"{given} is not a host name. Give --allow-host one such as qindex.example.com."
        ) from error


def _ascii_name(name: str) -> str:
    if ":" in name:
        return f"[{ipaddress.IPv6Address(name)}]"
    if re.fullmatch(r"[a-z0-9_.-]+", name):  # IDNA has no _, which containers' names have
        return name
    return idna.encode(name, uts46=True).decode()  # the standard library's codec is not browsers'


def _root_path(given: str) -> str:
    steps = [step for step in unquote(given.strip()).split("/") if step]
    if re.search(r"://|[?#]", given) or {".", ".."} & set(steps):
        raise QindexError(f"{given} is not a path. Give --root-path one such as /faq.")
    return "".join(f"/{quote(step)}" for step in steps)
