"""Numbers and dates, as people and exports spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from qindex.text import fold

LONGEST = 80  # characters

_NUMBER = re.compile(
    r"([+-]?)[$€£]? ?((?:\d{1,3}(?:[, ]\d{3})+|\d+)(?:\.\d+)?|\.\d+)(e[+-]?\d{1,3})? ?[%$€£]?"
)
_DECIMAL_COMMA = str.maketrans(".,", ",.")

# English, Egyptian, Levantine and Maghrebi. Only their openings, and folded.
_MONTHS = (
    "jan|يناير|كانون الثاني|جانفي", "feb|فبراير|شباط|فيفري", "mar|مارس|اذار",
    "apr|ابريل|نيسان|افريل", "may|ماي|ايار", "jun|يوني|حزيران|جوان", "jul|يولي|تموز|جويلي",
    "aug|اغسطس|اب|غشت|اوت", "sep|سبتمبر|ايلول|شتنبر", "oct|اكتوبر|تشرين الاول",
    "nov|نوفمبر|تشرين الثاني|نونبر", "dec|ديسمبر|كانون الاول|دجنبر",
)  # fmt: skip
_MONTH = re.compile(rf"(?<![^\W\d])(?:{'|'.join(f'({names})' for names in _MONTHS)})[^\W\d]{{0,6}}")
_TIME = re.compile(
    r"t?(?<!\d)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(?:(am|صباحا|ص)|(pm|مساء|م))?"
    r" ?(z|utc|gmt)? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?"
)
_FILLER = re.compile(
    r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|السبت|الاحد|الاثنين|الثلاثاء|الاربعاء|الخميس"
    r"|الجمعه|الساعه)\b|(?<=\d)(?:st|nd|rd|th| ?[مه])\b|,"
)
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/](\d\d?)|([-/.]?)(\d\d?)\3(\d\d?))?")
_YEAR_LAST = re.compile(r"(\d\d?)(?:[-/.](\d\d?))?[-/.](\d{4})|(\d\d?)/(\d\d?)/(\d\d)")
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:Z+-]*")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")


class Date(NamedTuple):
    parts: tuple[int, ...]  # from the year down to the second, as far as they were given
    offset: timedelta | None = None  # from UTC

    def on_clock_of(self, other: "Date") -> tuple[int, ...]:
        """To the precision of the other, and in its time zone if both have one."""
        year, month, day, hour, minute, second = self.parts + (1, 1, 1, 0, 0, 0)[len(self.parts) :]
        parts = year, month, day, hour, minute, second
        if self.offset is not None and other.offset is not None:
            since = timedelta(day - 1, hours=hour, minutes=minute, seconds=second)
            moved = datetime(year, month, 1) + since + other.offset - self.offset
            parts = moved.timetuple()[:6]
        return parts[: len(other.parts)]


def parse_number(text: str, decimal_comma: bool = False) -> Decimal | None:
    """`decimal_comma` says how to read one that could be either, such as 1,250."""
    if text.isdecimal():
        return Decimal(text)
    text = fold(text).strip().replace("\u2212", "-")
    swapped = text.translate(_DECIMAL_COMMA)
    for spelling in (swapped, text) if decimal_comma else (text, swapped):
        if (found := _NUMBER.fullmatch(spelling)) and not re.match(r"0\d*[, ]", found[2]):
            return Decimal(found[1] + re.sub("[, ]", "", found[2]) + (found[3] or ""))
    return None


def has_decimal_comma(text: str) -> bool:
    return bool(re.fullmatch(r"[\d. +-]*\d,\d\d?\W*", text))


@lru_cache(2**17)  # a filter reads its whole column again after each change
def parse_date(text: str) -> tuple[Date | None, Date | None]:
    """Day first, and month first. They differ only for such as 3/1/2024, or 25/1/2024.

    >>> parse_date("١ آذار 2024")[0].parts
    (2024, 3, 1)
    """
    if _ISO.fullmatch(text):  # the usual spelling, ten times as fast
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            date = Date(moment.timetuple()[:6], moment.utcoffset())
            return date, date
    text = fold(text).strip()
    if unix := _UNIX_TIME.fullmatch(text):
        date = Date(datetime.fromtimestamp(int(unix[1]), UTC).timetuple()[:6], timedelta())
        return date, date
    time: tuple[int, ...] = ()
    offset = None
    if clock := _TIME.search(text):
        hour, minute, second, am, pm, utc, sign, hours, minutes = clock.groups()
        time = (int(hour) % 12 + 12 * bool(pm) if am or pm else int(hour), int(minute))
        time += (int(second),) if second else ()
        if utc or sign:
            offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
            offset *= -1 if sign == "-" else 1
        text = text.replace(clock[0], " ")
    day_first, month_first = (
        Date(day + time, offset) if _is_valid(day, time) else None
        for day in _days(_FILLER.sub(" ", text).strip())
    )
    return day_first, month_first


def _days(text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    day: tuple[int, ...] = ()
    if found := _YEAR_FIRST.fullmatch(text):
        if found[3] != "" or len(text) == 8:
            day = tuple(int(part) for part in found.group(1, 2, 4, 5) if part)
    elif found := _YEAR_LAST.fullmatch(text):
        *others, year = filter(None, found.groups())
        return (_year(year), *map(int, others[::-1])), (_year(year), *map(int, others))
    elif (month := _MONTH.search(text)) and not re.search(
        r"[^\W\d]", rest := _MONTH.sub(" ", text)
    ):
        numbers = sorted(re.findall(r"\d+", rest), key=lambda number: len(number) == 4)
        if len(numbers) == 2 or [*map(len, numbers)] == [4]:
            day = _year(numbers[-1]), month.lastindex or 0, *map(int, numbers[:-1])
    return day, day


def _year(digits: str) -> int:
    return int(digits) if len(digits) > 2 else 1969 + (int(digits) - 69) % 100  # as in POSIX


def _is_valid(day: tuple[int, ...], time: tuple[int, ...]) -> bool:
    """Any month may have 31 days, so that Hijri dates pass too."""
    bounds = (1000, 2999), (1, 12), (1, 31), (0, 24), (0, 59), (0, 60)
    within = all(low <= part <= high for part, (low, high) in zip(day + time, bounds, strict=False))
    return within and len(day) >= (3 if time else 1)
