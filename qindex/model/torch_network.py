"""qindex's own network run by torch: the path for a GPU, and the reference for the int8 one."""

import logging
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from qindex.errors import QindexError
from qindex.model.decomposable_attention import DecomposableAttention
from qindex.model.network import Network
from qindex.model.registry import Parts, Reranker, suits_student
from qindex.model.saved import SavedModel
from qindex.model.transformer import merge_lora
from qindex.model.weights import Weights
from qindex.types import Floats, TextPair

log = logging.getLogger(__name__)

_AT_ONCE = {"cpu": 512, "cuda": 8192}  # texts or pairs, whose results stay on the device together
_PADDED_AT_ONCE = 64
_FULL = "The GPU has no memory left for the model. Free some, or use --device cpu."

Result = TypeVar("Result")


def load(model: SavedModel, device: str, *, half: bool = False) -> Parts:
    try:
        runner, stored = TorchNetwork(model, device, half), Weights.of(model)
    except torch.OutOfMemoryError as error:
        raise QindexError(_FULL) from error
    reranker: Reranker | None = runner if runner.network.reranker else None
    if stored.format_2_reranker:
        reranker = DecomposableAttention(stored.format_2_reranker, runner.word_vectors)
    return Parts(runner, reranker, stored.blend, stored.idf, stored.ceiling)


class TorchNetwork:
    def __init__(self, model: SavedModel, device: str, half: bool) -> None:
        self._half, self._device = half, device
        self.network = Network.from_saved(model).to(device)
        self._words = model.config.normaliser.words
        merge_lora(self.network)

    def encode(self, texts: Sequence[str]) -> Floats:
        def vectors(rows: slice) -> Floats:
            return np.asarray(self.network.vectors(list(map(self._words, texts[rows]))).cpu())

        return np.concatenate(self._in_batches(vectors, len(texts)))

    @torch.inference_mode()
    def attention(self, text: str) -> Floats:
        sentence = self._words(text)
        return np.asarray(self.network([sentence], by_student=suits_student(sentence))[1][0].cpu())

    def head(self, left: Floats, right: Floats) -> Floats:
        def logits(rows: slice) -> Floats:
            pair = (torch.tensor(side[rows], device=self._device) for side in (left, right))
            return np.asarray(self.network.head(*pair).cpu())

        return np.concatenate(self._in_batches(logits, len(left)))

    def rerank(self, pairs: Sequence[TextPair]) -> Floats:
        def logits(rows: slice) -> Floats:
            place = {text: at for at, text in enumerate(dict.fromkeys(chain(*pairs[rows])))}
            sides = torch.tensor([[place[a], place[b]] for a, b in pairs[rows]])
            encoded = self.network.encode(list(map(self._words, place)), to_rerank=True)
            return np.asarray(self.network.rerank(encoded, *sides.T.to(self._device)).cpu())

        return np.concatenate(self._in_batches(logits, len(pairs)))

    def word_vectors(self, texts: Sequence[str]) -> dict[str, tuple[Floats, Floats]]:
        """For each text, its words' vectors and their spelling."""
        sentences = list(map(self._words, texts))

        def read(rows: slice) -> Floats:
            return np.asarray(self.network(sentences[rows])[2].words.float().cpu())

        words = chain(*self._in_batches(read, len(texts), _PADDED_AT_ONCE))
        return {
            text: (vectors[: len(sentence)], self.network.speller.batch([sentence])[0])
            for text, sentence, vectors in zip(texts, sentences, words, strict=True)
        }

    @torch.inference_mode()
    def _in_batches(
        self, work: Callable[[slice], Result], count: int, size: int | None = None
    ) -> list[Result]:
        """A batch for which the GPU has no memory is halved, and done again."""
        results, start, size = list[Result](), 0, min(count, size or _AT_ONCE[self._device])
        while start < count:
            try:
                with torch.autocast(self._device, torch.float16, enabled=self._half):
                    results.append(work(slice(start, start + size)))
                start += size
            except torch.OutOfMemoryError as error:
                if not (size := min(size, count - start) // 2):
                    raise QindexError(_FULL) from error
                log.debug("Out of GPU memory, so going on with batches of %d.", size)
        return results
