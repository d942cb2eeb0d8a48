"""The most that qindex takes. Each is well above what a real site has."""

from qindex.errors import QindexError

QUESTION_CHARACTERS = 1_000_000
ROW_CHARACTERS = 10_000_000
ID_CHARACTERS = 500
COLUMNS = 2_000
MATCHES = 10_000
JSON_DEPTH = 64
WORKBOOK_BYTES = 2 * 1024**3  # unpacked
UNPACKED_BYTES = 256 * 1024**2  # of gzip or Parquet, unless within the ratio
UNPACKED_RATIO = 100  # text packs to about a fifth, and a bomb to a thousandth
PAGE_CHARACTERS = 50_000_000
WRITER_WAIT_SECONDS = 30.0

# Over HTTP, where one request's cost falls on every visitor.
REQUEST_BYTES = 1024**2
SERVED_CHARACTERS = 10_000
SERVED_MATCHES = 100
SERVED_FILTER_VALUES = 100
CLIENT_SECONDS = 15.0  # to send a whole request, or to take any more of a reply
CONNECTIONS = 2_048
EXPLAINED_WORDS = 40  # the cost grows as their square


def past_limit(what: str, limit: int, unit: str, fix: str) -> QindexError:
    return QindexError(f"{what} is over the limit of {limit:,} {unit}. {fix}.")


def check_unpacked(what: str, packed: int, unpacked: int) -> None:
    if unpacked > (limit := max(UNPACKED_BYTES, UNPACKED_RATIO * packed)):
        raise past_limit(what, limit, "bytes when unpacked", "If you trust it, give it unpacked")


def check_question(text: str, what: str = "The question") -> None:
    if len(text) > QUESTION_CHARACTERS:
        raise past_limit(what, QUESTION_CHARACTERS, "characters", "Shorten it")
