"""What every network shares: which of its numbers are saved, and how."""

import json
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from qindex.errors import QindexError
from qindex.model.hub import BackbonePin


class StoredNetwork(nn.Module):
    """Parameters that require a gradient are trained and saved. The rest come from the pin."""

    pin: BackbonePin | None = None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def trained(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def fitted(self) -> dict[str, Tensor]:
        """What was taken from the data before any gradient step, and is saved too."""
        return {}

    def load_trained(self, weights: dict[str, Tensor]) -> None:
        expected = {name: weight.shape for name, weight in self.trained().items()}
        if expected != {name: weight.shape for name, weight in weights.items()}:
            raise QindexError("The model's weights do not fit its settings. Copy it again, whole.")
        self.load_state_dict(weights, strict=False)

    def serialize(self) -> bytes:
        """As safetensors, with float32 halved."""
        tensors = {name: w.detach().cpu() for name, w in (self.trained() | self.fitted()).items()}
        return safetensors.torch.save(
            {name: w.half() if w.dtype == torch.float32 else w for name, w in tensors.items()}
        )


def to_tensor(value: object) -> Tensor:
    """JSON as bytes, so that a vocabulary is saved in the same file as its weights."""
    return torch.tensor(np.frombuffer(json.dumps(value, ensure_ascii=False).encode(), np.uint8))


def from_tensor(tensor: Tensor) -> Any:
    return json.loads(tensor.numpy().tobytes())
