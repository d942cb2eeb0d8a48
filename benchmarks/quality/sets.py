"""The sets that are measured on, by the names that --set takes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.quality.tasks import Corpus, Desk, Pairs, Task
from benchmarks.written import dev_groups
from qindex.evaluation.measures import GroupedCorpus
from qindex.io import roles
from qindex.io.pairs import read_labelled_pairs
from qindex.io.reading import read_tables

_DEV_DESK = "gardening", "hotel", "pharmacy", "renting", "ride-hailing", "streaming"
_SECOND_DESK = "camping", "gym", "photography", "weddings"
_OF_A_DESK = "hit@1", "found", "false alarms", "F1"


class Set(NamedTuple):
    title: str
    measures: tuple[str, ...]
    load: Callable[[Path], Task]  # from the folder of the data sets
    tuned_on: Callable[[Path], Task] | None = (
        None  # where a peer's threshold is chosen, if not here
    )
    by_kind: bool = False


def labelled_file(file: Path) -> Set:
    pairs = read_labelled_pairs(file)
    return Set(f"{file.name}, of {len(pairs):,}", ("right",), lambda _: Pairs(pairs), _dev_desk)


def _read(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def _pairs(name: str) -> Callable[[Path], Task]:
    return lambda datasets: Pairs(read_labelled_pairs(datasets / f"{name}.csv"))


def _help_desk(datasets: Path) -> Desk:
    faq, asked = (_read(datasets / f"helpdesk/{name}.csv") for name in ("faq", "queries"))
    return Desk(faq.assign(group=faq.id), asked.assign(group=asked.duplicate_of))


def _q2q_corpus(datasets: Path) -> Corpus:
    tables = read_tables(datasets / "q2q/corpus.csv", roles.QUESTION)
    return Corpus(GroupedCorpus.from_tables(tables))


def _dev_desk(_: Path, domains: tuple[str, ...] = _DEV_DESK) -> Desk:
    return Desk.of_families(dev_groups(domains))


def _twins(name: str, datasets: Path) -> Desk:
    rows = _read(datasets / f"twins/{name}_dev.csv").reset_index(names="group")
    return Desk(rows.assign(question=rows.standard), rows.assign(question=rows.twin))


def _stackfaq(datasets: Path) -> Desk:
    return Desk.half_of(_read(datasets / "people/stackfaq_dev.csv"))


def _hint3(datasets: Path) -> Desk:
    entries, asked = (_read(datasets / f"people/hint3_{name}.csv") for name in ("entries", "dev"))
    return Desk(entries, asked[asked.group != ""])


CALIBRATION = "calibration error"
TEST = {
    "helpdesk": Set("Help desk", (*_OF_A_DESK, CALIBRATION), _help_desk, _dev_desk),
    "q2q-pairs": Set(
        "Q2Q unseen pairs", ("F1", CALIBRATION), _pairs("q2q/unseen_test"), _pairs("q2q/unseen_dev")
    ),
    "q2q-search": Set("Q2Q unseen search", ("hit@1", "recall@20"), _q2q_corpus),
    "trivia": Set(
        "Trivia pairs", ("F1", CALIBRATION), _pairs("trivia/test"), _pairs("trivia/train")
    ),
}
DEV = {
    "desk": Set("Dev desk", _OF_A_DESK, _dev_desk, by_kind=True),
    "second-desk": Set(
        "Second desk", _OF_A_DESK, partial(_dev_desk, domains=_SECOND_DESK), by_kind=True
    ),
    "palestinian": Set("Palestinian twins", ("hit@1",), partial(_twins, "palestinian")),
    "english": Set("English twins", ("hit@1",), partial(_twins, "english")),
    "stackfaq": Set("StackFAQ half desk", ("hit@1", "F1"), _stackfaq),
    "mqp": Set("Medical pairs", ("F1",), _pairs("people/mqp_dev")),
    "sts2016": Set("STS 2016 pairs", ("F1",), _pairs("people/sts2016_dev")),
    "hint3": Set("HINT3 covered messages", ("hit@1",), _hint3),
}
