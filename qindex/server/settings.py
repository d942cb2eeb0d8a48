"""What the operator of a server decides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from qindex.errors import QindexError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


@dataclass(frozen=True)
class Settings:
    token: str = field(repr=False)
    private: bool = False  # whether reads need the token too
    origins: Sequence[str] = ()  # of other sites' pages that may read
    hosts: Sequence[str] = LOOPBACK_NAMES  # the names that it answers to
    queue: int = 128  # requests of one kind that may be under way

    def __post_init__(self) -> None:
        if not (self.token.isascii() and self.token.isprintable() and self.token.strip()):
            raise QindexError("The token is empty or not plain ASCII. Check QINDEX_TOKEN.")
        for origin in self.origins:
            parts = urlsplit(origin)
            if origin != "*" and not (
                parts.netloc and origin == f"{parts.scheme}://{parts.netloc}"
            ):
                raise QindexError(
                    f"{origin} is not an origin. Give --origin one such as https://example.com."
                )
