"""Word vectors from a Hugging Face encoder, tuned by low-rank updates."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import torch
import transformers
from torch import Tensor, nn

from qindex.files import cached_folder
from qindex.model.hub import BackboneFiles, loading
from qindex.model.pieces import PieceCutter
from qindex.model.vocabulary import Vocabulary, write_vocabulary
from qindex.types import Sentence


class LowRankLinear(nn.Module):
    """A frozen linear layer plus a trained update of low rank (LoRA, Hu et al. 2021)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)  # training starts from the backbone as it is

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = inputs.flatten(end_dim=-2)
        outputs = torch.addmm(self.frozen(tokens), self.down(tokens), self.up.weight.T)
        return outputs.view(*inputs.shape[:-1], -1)

    def merged(self) -> nn.Linear:
        self.frozen.weight.data += self.up.weight.data @ self.down.weight.data
        return self.frozen


class Backbone(nn.Module):
    """A word's vector is the mean of the last layer's vectors for its pieces."""

    cpu_batch = 320  # few enough pieces that a layer's activations stay in the cache

    def __init__(self, files: BackboneFiles, adapter_rank: int, *, folded: bool = True) -> None:
        """With `folded`, it takes the words of canonical text, and otherwise any."""
        super().__init__()
        self.pin = files.pin
        transformers.logging.disable_progress_bar()
        # On short texts and a CPU, plain attention trains twice as fast as the fused kind.
        with loading(files):
            self.transformer = transformers.AutoModel.from_pretrained(
                files.folder, dtype=torch.float32, attn_implementation="eager"
            )
        self.transformer.requires_grad_(False)
        self.size: int = self.transformer.config.hidden_size
        for name, layer in list(self.transformer.named_modules()):
            if adapter_rank and isinstance(layer, nn.Linear) and not name.startswith("pooler"):
                self.transformer.set_submodule(name, LowRankLinear(layer, adapter_rank))
        self.vocabulary_folder = cached_folder(
            f"vocabulary-{1 if folded else 'whole'}-{files.pin.digest[:16]}",
            partial(write_vocabulary, files.folder / "tokenizer.json", folded=folded),
        )
        self.cutter = PieceCutter(Vocabulary(self.vocabulary_folder))

    def length(self, sentence: Sentence) -> int:
        return self.cutter.count(sentence)

    def forward(self, sentences: Sequence[Sentence]) -> Tensor:
        """(batch, words, size)."""
        return self.read(sentences)[0]

    def read(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """The words, and (batch, 1, size) for the opening piece, where many backbones sum up."""
        batch = self.cutter.batch(sentences)
        ids, mask, averaging = (
            torch.from_numpy(array).to(self.transformer.device)
            for array in (batch.ids, batch.mask, batch.averaging)
        )
        pieces: Tensor = self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state
        pieces = pieces.float()
        return averaging @ pieces, pieces[:, :1]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.eval()  # on a CPU, its dropout costs as much as its matrix products
        return self

    def finish_training(self) -> None:
        """Add the updates into the backbone's own weights."""
        for name, layer in list(self.transformer.named_modules()):
            if isinstance(layer, LowRankLinear):
                self.transformer.set_submodule(name, layer.merged())

    def halve_precision(self) -> None:
        """For a GPU, once training is finished."""
        self.transformer.half().set_attn_implementation("sdpa")
