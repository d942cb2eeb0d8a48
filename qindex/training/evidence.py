"""Scoring pairs with qindex's own network while it is in training, as `Matcher` will."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from qindex.model.config import Config
from qindex.model.network import Network
from qindex.model.registry import Blend
from qindex.model.spelling import letter_cosines
from qindex.odds import probability
from qindex.text import longness, words_read
from qindex.types import Floats, Pair

_AT_ONCE = 512


@torch.no_grad()
def evidence_on(pairs: Sequence[Pair], network: Network, config: Config) -> Floats:
    """(pairs, 4): what `Blend` weighs, and the odds for length.

    Never in bfloat16, as the model will not run so.
    """
    network, found = network.eval(), np.zeros((len(pairs), 4), dtype=np.float32)
    for start in range(0, len(pairs), _AT_ONCE):
        texts = [pair[:2] for pair in pairs[start : start + _AT_ONCE]]
        place = {text: at for at, text in enumerate(dict.fromkeys(chain(*texts)))}
        sentences = list(map(words_read, place))
        encoded = network.encode(sentences, to_rerank=True)
        vectors = network.vectors(sentences) if network.student else encoded.vectors
        first, second = torch.tensor([[place[a], place[b]] for a, b in texts]).T
        rows = found[start : start + _AT_ONCE]
        rows[:, 0] = network.head(vectors[first], vectors[second]).cpu()
        rows[:, 1] = network.rerank(encoded, first, second).cpu() if network.reranker else 0
        rows[:, 2] = letter_cosines(texts, network.idf)
        rows[:, 3] = [config.long_pair_odds * min(map(longness, pair)) for pair in texts]
    return found


def blended(evidence: Floats, blend: Blend) -> Floats:
    *weights, offset = blend
    return probability(evidence @ [*weights, 1] + offset).astype(np.float32)
