"""A backbone of any family that the transformers library knows. It has no reranker, nor ONNX."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from qindex.errors import needs_extra
from qindex.model.hub import BackboneFiles, loading
from qindex.model.tokenizer import Tokenizer
from qindex.model.transformer import WordVectors
from qindex.types import Sentence

with needs_extra("paper"):
    import transformers


class AutoBackbone(nn.Module):
    def __init__(self, files: BackboneFiles, tokenizer: Tokenizer) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        with loading(files):
            self.transformer = transformers.AutoModel.from_pretrained(
                files.folder, dtype=torch.float32, attn_implementation="eager"
            )
        self.transformer.requires_grad_(False)
        self.size: int = self.transformer.config.hidden_size
        self.tokenizer = tokenizer

    def length(self, sentence: Sentence) -> int:
        return self.tokenizer.count(sentence)

    def forward(self, sentences: Sequence[Sentence], spelling: Tensor | None = None) -> WordVectors:
        ids, mask, averaging = (
            torch.from_numpy(array).to(self.transformer.device)
            for array in self.tokenizer.batch(sentences)
        )
        last = self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return WordVectors(averaging @ last, last[:, :1])

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.eval()  # on a CPU, its dropout costs as much as its matrix products
        return self
