"""A model run by torch: the path for a GPU, and the reference for the int8 one."""

from collections.abc import Sequence

import numpy as np
import torch

from qindex.model.backbone import Backbone
from qindex.model.network import Network
from qindex.model.saved import SavedModel
from qindex.types import Floats, Sentence

_PAIRS_AT_ONCE = 512


class TorchEngine:
    def __init__(self, model: SavedModel, device: str, *, half: bool = False) -> None:
        """`half` is for the backbone alone: the rest is small, and spelling would overflow."""
        self._network = Network.from_saved(model).to(device)
        self._network.words.finish_training()
        if half and isinstance(self._network.words, Backbone):
            self._network.words.halve_precision()

    @torch.inference_mode()
    def encode(self, sentences: Sequence[Sentence]) -> Floats:
        return np.asarray(self._network.encode(sentences).cpu())

    @torch.inference_mode()
    def attention(self, sentence: Sentence) -> Floats:
        return np.asarray(self._network([sentence])[1][0].cpu())

    @torch.inference_mode()
    def judge(self, left: Floats, right: Floats) -> Floats:
        pair = (torch.tensor(side, device=self._network.device) for side in (left, right))
        return np.asarray(self._network.head(*pair).sigmoid().cpu())

    @torch.inference_mode()
    def look(self, pairs: Sequence[tuple[Sentence, Sentence]]) -> Floats:
        starts = range(0, len(pairs), _PAIRS_AT_ONCE)
        judged = [self._network.judge_pairs(pairs[at : at + _PAIRS_AT_ONCE])[1] for at in starts]
        return np.asarray(torch.cat(judged).cpu())
