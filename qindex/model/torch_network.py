"""qindex's own network run by torch: the path for a GPU, and the reference for the int8 one."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from qindex.model.config import Config
from qindex.model.decomposable_attention import DecomposableAttention
from qindex.model.network import Network
from qindex.model.registry import Parts, Reranker
from qindex.model.saved import SavedModel
from qindex.model.transformer import merge_lora
from qindex.model.weights import Weights
from qindex.types import Floats, TextPair

_PAIRS_AT_ONCE = 512


def load(model: SavedModel, device: str, *, half: bool = False) -> Parts:
    runner, stored = TorchNetwork(model, device, half), Weights.of(model)
    reranker: Reranker | None = runner if runner.network.reranker else None
    if stored.format_2_reranker:
        reranker = DecomposableAttention(stored.format_2_reranker, runner.word_vectors)
    return Parts(runner, reranker, stored.blend, stored.idf, stored.ceiling)


class TorchNetwork:
    def __init__(self, model: SavedModel, device: str, half: bool) -> None:
        self._half = half
        self.network = Network.from_saved(model).to(device)
        self._words = model.config_of(Config).normaliser.words
        merge_lora(self.network)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Floats:
        with self._halved():
            return np.asarray(self.network.encode(list(map(self._words, texts))).vectors.cpu())

    @torch.inference_mode()
    def attention(self, text: str) -> Floats:
        return np.asarray(self.network([self._words(text)])[1][0].cpu())

    @torch.inference_mode()
    def head(self, left: Floats, right: Floats) -> Floats:
        pair = (torch.tensor(side, device=self.network.device) for side in (left, right))
        return np.asarray(self.network.head(*pair).cpu())

    @torch.inference_mode()
    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        logits = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[start : start + _PAIRS_AT_ONCE]
            place = {text: at for at, text in enumerate(dict.fromkeys(chain(*some)))}
            sides = torch.tensor(
                [[place[a], place[b]] for a, b in some], device=self.network.device
            )
            with self._halved():
                encoded = self.network.encode(list(map(self._words, place)), to_rerank=True)
                logits.append(self.network.rerank(encoded, *sides.T).cpu())
        return np.asarray(torch.cat(logits))

    @torch.inference_mode()
    def word_vectors(self, texts: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """For each text, its words' vectors and their spelling."""
        sentences = list(map(self._words, texts))
        words = chain.from_iterable(
            np.asarray(self.network(sentences[start : start + _PAIRS_AT_ONCE // 8])[2].words.cpu())
            for start in range(0, len(texts), _PAIRS_AT_ONCE // 8)
        )
        return {
            text: (vectors[: len(sentence)], self.network.speller.batch([sentence])[0])
            for text, sentence, vectors in zip(texts, sentences, words, strict=True)
        }

    def _halved(self) -> torch.autocast:
        return torch.autocast(self.network.device.type, torch.float16, enabled=self._half)
