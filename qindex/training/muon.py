"""Muon (Jordan et al. 2024) for a network's matrices and AdamW for the rest, as one optimizer."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class MuonWithAdam:
    """Both take the same learning rate, as Muon's steps are scaled to the size of AdamW's."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        weights = list(weights)
        matrices, rest = ([w for w in weights if (w.ndim == 2) is kind] for kind in (True, False))
        self._parts: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon(
                matrices, weight_decay=0.0, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, weight_decay=0.0, fused=True),
        )

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]

    def zero_grad(self) -> None:
        for part in self._parts:
            part.zero_grad()

    def step(self) -> None:
        for part in self._parts:
            part.step()

    def state_dict(self) -> dict[str, Any]:
        return {type(part).__name__: part.state_dict() for part in self._parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for part in self._parts:
            part.load_state_dict(state[type(part).__name__])
