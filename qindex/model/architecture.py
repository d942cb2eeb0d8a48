"""The settings that fix a network's shape. They are saved beside its weights."""

from dataclasses import dataclass

DEFAULT_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Architecture:
    backbone: str = DEFAULT_BACKBONE  # a Hugging Face name or a folder
    adapter_rank: int = 16  # of the updates to the backbone; 0 leaves it frozen
    recurrent_layers: int = 2
    hidden_size: int = 256  # for each direction, so a question's vector is twice as long
    chunk_size: int = 8
    head_sizes: tuple[int, ...] = (1024, 512, 256, 128)
    head_bound: float = 4.0  # the most that the MLP may add to the logit or take from it
    dropout: float = 0.2

    @property
    def vector_size(self) -> int:
        return 2 * self.hidden_size
