"""A published Siamese network, run by torch on either device, as it was trained."""

from collections.abc import Sequence

import numpy as np
import torch

from qindex.model.saved import SavedModel
from qindex.nsurl.baselines.siamese import SiameseNetwork
from qindex.types import Floats, Sentence

_BATCH_SIZE = 512


class SiameseEngine:
    def __init__(self, model: SavedModel, device: str) -> None:
        self.network = SiameseNetwork.from_saved(model, device)

    @torch.no_grad()
    def encode(self, sentences: Sequence[Sentence]) -> Floats:
        starts = range(0, len(sentences), _BATCH_SIZE)
        batches = [self.network.vectors(sentences[at : at + _BATCH_SIZE]).cpu() for at in starts]
        return np.asarray(torch.cat(batches))

    @torch.no_grad()
    def attention(self, sentence: Sentence) -> Floats:
        return np.asarray(self.network.attention.shares(*self.network.states([sentence]))[0].cpu())

    @torch.no_grad()
    def judge(self, left: Floats, right: Floats) -> Floats:
        pair = (torch.tensor(side, device=self.network.device) for side in (left, right))
        return np.asarray(self.network.probability(self.network.judge(*pair)).cpu())
