"""The ordered-neurons LSTM (Shen et al. 2019), as equations 1 to 11 of Tha3aroon give it."""

import torch
from torch import Tensor, nn


def cumax(logits: Tensor) -> Tensor:
    """Rises from 0 to 1 along the last axis: a soft choice of where in the order to cut."""
    return torch.cumsum(torch.softmax(logits, dim=-1), dim=-1)


class BidirectionalONLSTM(nn.Module):
    """One layer. The two directions share a loop, as the first axis of every tensor in it."""

    def __init__(self, input_size: int, hidden_size: int, chunk_size: int) -> None:
        super().__init__()
        self.chunk_size = chunk_size
        self.levels = hidden_size // chunk_size  # the neurons of a chunk share their master gates
        gates = 2 * self.levels + 4 * hidden_size
        self.from_input = nn.Linear(input_size, 2 * gates)
        self.from_hidden = nn.Parameter(torch.empty(2, hidden_size, gates))
        nn.init.uniform_(self.from_hidden, -(hidden_size**-0.5), hidden_size**-0.5)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """(batch, words, input) and (batch, words) to (batch, words, 2 * hidden)."""
        ahead, behind = self.from_input(inputs.transpose(0, 1)).chunk(2, dim=-1)
        drives = torch.stack([ahead, behind.flip(0)], dim=1)  # (words, 2, batch, gates)
        present = mask.t().unsqueeze(-1)
        present = torch.stack([present, present.flip(0)], dim=1)  # (words, 2, batch, 1)

        hidden = torch.zeros_like(drives[0, :, :, : self.levels * self.chunk_size])
        cell = torch.zeros_like(hidden)
        outputs = []
        for step, drive in enumerate(drives.unbind(0)):
            hidden, cell = self.advance(drive + hidden @ self.from_hidden, cell)
            # Read backwards, padding comes first: the state stays zero until the last word.
            hidden, cell = hidden * present[step], cell * present[step]
            outputs.append(hidden)
        states = torch.stack(outputs)  # (words, 2, batch, hidden)
        return torch.cat([states[:, 0], states[:, 1].flip(0)], dim=-1).transpose(0, 1)

    def advance(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        levels, chunk = self.levels, self.chunk_size
        master_forget = cumax(gates[:, :, :levels]).unsqueeze(-1)  # (2, batch, levels, 1)
        master_input = 1 - cumax(gates[:, :, levels : 2 * levels]).unsqueeze(-1)
        neurons = gates[:, :, 2 * levels :].reshape(2, -1, 4 * levels, chunk)
        forget, write, output, candidate = neurons.split(levels, dim=2)

        overlap = master_forget * master_input
        forget = torch.sigmoid(forget) * overlap + (master_forget - overlap)
        write = torch.sigmoid(write) * overlap + (master_input - overlap)
        cell = forget * cell.reshape(2, -1, levels, chunk) + write * torch.tanh(candidate)
        hidden = torch.sigmoid(output) * torch.tanh(cell)
        return hidden.reshape(2, -1, levels * chunk), cell.reshape(2, -1, levels * chunk)
