"""Translation to English, by a Hugging Face sequence-to-sequence model."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

import torch
import transformers
from huggingface_hub import hf_hub_download
from torch import Tensor

from qindex.errors import QindexError
from qindex.model.hub import BackbonePin
from qindex.model.stored_network import from_tensor, to_tensor
from qindex.text import AS_WRITTEN
from qindex.types import Sentence

MOVED_VARIABLE = "QINDEX_TRANSLATOR"
_MAX_TOKENS = 128


class Translator:
    def __init__(self, name: str, pin: BackbonePin | None, device: str) -> None:
        transformers.logging.disable_progress_bar()
        name = (pin and os.environ.get(MOVED_VARIABLE)) or name
        revision = pin.revision if pin else None
        try:
            if not Path(name).is_dir():  # the first file settles the commit of them all
                revision = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, revision=revision)
        except Exception as error:  # the hub, its HTTP client and the disk share no base class
            raise QindexError(
                f"Cannot load the translation model {name} ({type(error).__name__}). "
                "Check the name and the connection to huggingface.co, or name its folder with "
                f"{MOVED_VARIABLE if pin else '--translator'}."
            ) from error
        digest = hashlib.sha256()
        for weight in model.parameters():
            digest.update(weight.detach().float().contiguous().numpy())
        self.pin = BackbonePin(revision, digest.hexdigest())
        if pin and pin.digest != self.pin.digest:
            raise QindexError(f"{name} has changed since this model was trained. Restore it.")
        self._model = model.to(device)

    @classmethod
    def from_saved(cls, name: str, weights: dict[str, Tensor], device: str) -> Self:
        return cls(name, BackbonePin(**from_tensor(weights["translator"])), device)

    def fitted(self) -> dict[str, Tensor]:
        return {"translator": to_tensor(asdict(self.pin))}

    @torch.no_grad()
    def translate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Greedily, so always alike. A question that comes out empty stays as it was."""
        tokens = self._tokenizer(
            [" ".join(words) for words in sentences],
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(self._model.device)
        output = self._model.generate(
            **tokens, num_beams=1, do_sample=False, max_length=_MAX_TOKENS
        )
        texts = self._tokenizer.batch_decode(output, skip_special_tokens=True)
        return [
            AS_WRITTEN.words(AS_WRITTEN.normalise(text)) or words
            for text, words in zip(texts, sentences, strict=True)
        ]
