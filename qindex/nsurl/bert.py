"""The Inception's system: multilingual BERT, fine-tuned on the two questions together."""

from collections.abc import Sequence
from typing import Self

import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from qindex.errors import QindexError
from qindex.io.pairs import Pair
from qindex.model.hub import BackboneFiles, fetch_backbone, loading
from qindex.model.saved import SavedModel
from qindex.nsurl.config import BertConfig
from qindex.nsurl.pair_network import PairNetwork
from qindex.types import TextPair


class BertNetwork(PairNetwork):
    def __init__(self, files: BackboneFiles, config: BertConfig) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()  # it would report that the classifier is new
        self.pin = files.pin
        with loading(files):
            self.transformer = transformers.AutoModelForSequenceClassification.from_pretrained(
                files.folder, num_labels=1, dtype=torch.float32, attn_implementation="eager"
            )
            # From the pinned file alone: without its other files, AutoTokenizer guesses at casing.
            self._tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        if config.frozen_layers:
            self._freeze(config.frozen_layers)
        positions = self.transformer.config.max_position_embeddings - 2  # RoBERTa reserves two
        self._tokenizer.enable_truncation(min(config.max_pieces, positions))
        self._tokenizer.enable_padding(pad_id=self.transformer.config.pad_token_id or 0)

    @classmethod
    def create(cls, config: BertConfig, pairs: Sequence[Pair], seed: int, device: str) -> Self:
        return cls(fetch_backbone(config.backbone), config).to(device)

    @classmethod
    def from_saved(cls, saved: SavedModel, device: str) -> Self:
        config = saved.config_of(BertConfig)
        network = cls(fetch_backbone(config.backbone, saved.backbone), config)
        network.load_trained(safetensors.torch.load(saved.weights))
        return network.to(device).eval()

    def _freeze(self, count: int) -> None:
        base, depth = self.transformer.base_model, self.transformer.config.num_hidden_layers
        if count > depth:
            raise QindexError(f"frozen_layers is {count}, but the backbone has {depth} layers.")
        layers = next(m for m in base.modules() if isinstance(m, nn.ModuleList))
        for part in nn.ModuleList([base.embeddings, layers[:count]]).modules():
            part.requires_grad_(False)
            if isinstance(part, nn.Dropout):
                part.p = 0

    def length(self, first: str, second: str) -> int:
        return len(self._tokenizer.encode(first, second))

    def forward(self, pairs: Sequence[TextPair]) -> Tensor:
        encodings = self._tokenizer.encode_batch(list(pairs))
        fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
        if getattr(self.transformer.config, "type_vocab_size", 1) > 1:
            fields["token_type_ids"] = "type_ids"
        inputs = {
            name: torch.tensor([getattr(pair, field) for pair in encodings], device=self.device)
            for name, field in fields.items()
        }
        logits: Tensor = self.transformer(**inputs).logits.squeeze(-1)
        return logits
