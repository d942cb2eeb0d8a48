"""Measuring a model on a labelled file, by the same path that answers users."""

import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

from qindex.errors import QindexError
from qindex.evaluation.measures import (
    RECALL_DEPTH,
    GroupedCorpus,
    PairMeasures,
    SearchMeasures,
    measure_pairs,
)
from qindex.evaluation.vote import VoteMeasures, each_model, measure_vote, score_with_each
from qindex.io.pairs import Pair, has_pairs, labelled_pairs, labels_of, read_pairs_or_groups
from qindex.io.reading import Files, each_file
from qindex.model.device import Device
from qindex.model.matcher import Matcher
from qindex.search.index import Index


def evaluate(
    file: Files,
    models: Sequence[str],
    *,
    device: Device = "auto",
    threshold: float | None = None,
    split: str | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[str, PairMeasures | SearchMeasures | VoteMeasures]]:
    """Each model's verdicts if the file has pairs, and its search if the file has groups.

    Several models on pairs are then measured together, as "vote".
    """
    labelled, names = _read(file, threshold, split, encoding), each_model(models)
    if isinstance(labelled, GroupedCorpus):
        yield from ((name, evaluate_search(labelled, name, device)) for name in names)
        return
    labels, ballots = labels_of(labelled), []
    for name in names:
        ballots += score_with_each([name], [pair[:2] for pair in labelled], device, threshold)
        yield name, measure_pairs(ballots[-1].scores, labels, ballots[-1].threshold)
    if len(ballots) > 1:
        yield "vote", measure_vote(ballots, labels)


def _read(
    files: Files, threshold: float | None, split: str | None, encoding: str | None
) -> list[Pair] | GroupedCorpus:
    tables = [read_pairs_or_groups(path, encoding) for path in each_file(files)]
    file = ", ".join(table.source for table in tables)
    if any(map(has_pairs, tables)):
        if split is not None:
            raise QindexError(f"{file} has pairs, and --split is for groups. Leave it out.")
        pairs = [pair for table in tables for pair in labelled_pairs(table)]
        if not any(pair.duplicate for pair in pairs):
            raise QindexError(f"No pair of {file} is a duplicate, so there is no F1. Add some.")
        return pairs
    if threshold is not None:
        raise QindexError(f"{file} has groups, and --threshold is for pairs. Leave it out.")
    return GroupedCorpus.from_tables(tables, split)


def evaluate_pairs(
    pairs: Sequence[Pair], matcher: Matcher, threshold: float | None = None
) -> PairMeasures:
    cut = matcher.threshold(threshold)
    scores = [result.score for result in matcher.compare_many(pair[:2] for pair in pairs)]
    return measure_pairs(np.array(scores), labels_of(pairs), cut)


def evaluate_search(corpus: GroupedCorpus, model: str, device: Device = "auto") -> SearchMeasures:
    with (
        tempfile.TemporaryDirectory() as folder,
        Index.build(corpus.questions, folder, model=model, device=device) as index,
    ):
        queries = (corpus.questions[row] for row in corpus.asked)
        results = index.query_many(queries, k=RECALL_DEPTH + 1)  # one is the query's own row
        ids = ([id for match in result for id in (match.id, *match.copies)] for result in results)
        return corpus.measure([[int(id) - 1 for id in each] for each in ids])
