"""A PostgreSQL URL, taken apart so that its password need never be shown."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from qindex.errors import QindexError

_INDEX_SETTING = re.compile(r"(?<=[?&])index=([^&]*)(&|$)")
_INDEX_NAME = re.compile(r"[a-z0-9_]{1,40}")
_DEFAULTS = {
    "application_name": "qindex",
    "connect_timeout": 4,  # for each of a host's addresses
    "keepalives_idle": 60,  # or a firewall may drop a long build's connection
}


@dataclass(frozen=True)
class PostgresUrl:
    shown: str
    schema: str
    settings: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        # libpq's own messages quote the URL, so none is passed on.
        malformed = QindexError(
            "The index's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
            "Check any settings after a ?. In a password, write @ as %40, / as %2F and % as %25."
        )
        named = _INDEX_SETTING.search(url)
        try:
            settings = conninfo_to_dict(_INDEX_SETTING.sub("", url).rstrip("?&"))
        except ProgrammingError:
            raise malformed from None
        host, port, database = (str(settings.get(part, "")) for part in ("host", "port", "dbname"))
        known = url.startswith(("postgresql://", "postgres://"))
        if not known or "@" in host + database or not re.fullmatch(r"[\d,]*", port):
            raise malformed
        if named and not _INDEX_NAME.fullmatch(named[1]):
            raise QindexError("In the URL, give index= up to 40 of a to z, 0 to 9 and _.")
        shown = f"postgresql://{host}{port and ':'}{port}/{database}"
        return cls(
            f"{shown}?index={named[1]}" if named else shown,
            f"qindex_{named[1]}" if named else "qindex",
            _DEFAULTS | settings,
        )
