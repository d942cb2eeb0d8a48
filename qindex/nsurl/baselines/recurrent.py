"""The paper's three kinds of bidirectional layer, on packed sentences: no work goes on padding."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from qindex.model.onlstm import BidirectionalONLSTM


class PackedONLSTM(nn.Module):
    def __init__(self, input_size: int, hidden_size: int, chunk_size: int) -> None:
        super().__init__()
        self.cell = BidirectionalONLSTM(input_size, hidden_size, chunk_size)

    def forward(self, words: PackedSequence) -> PackedSequence:
        mirror = _mirror(words.batch_sizes).to(words.data.device)
        ahead, behind = self.cell.from_input(words.data).chunk(2, dim=-1)
        drives = torch.stack([ahead, behind.index_select(0, mirror)])  # (2, all words, gates)

        first, *rest = drives.split(words.batch_sizes.tolist(), dim=1)
        cell = first.new_zeros(2, first.size(1), self.cell.from_hidden.size(1))
        hidden, cell = self.cell.advance(first, cell)
        outputs = [hidden]
        for drive in rest:
            going = drive.size(1)  # the longest sentences come first, and the others have ended
            gates = torch.baddbmm(drive, hidden[:, :going], self.cell.from_hidden)
            hidden, cell = self.cell.advance(gates, cell[:, :going])
            outputs.append(hidden)
        ahead, behind = torch.cat(outputs, dim=1)
        return words._replace(data=torch.cat([ahead, behind.index_select(0, mirror)], dim=-1))


def _mirror(batch_sizes: Tensor) -> Tensor:
    """The order of packed rows that reverses every sentence. It is its own inverse."""
    present = torch.arange(int(batch_sizes[0])) < batch_sizes[:, None]  # (steps, sentences)
    step, sentence = present.nonzero(as_tuple=True)
    step_starts = batch_sizes.cumsum(0) - batch_sizes
    return step_starts[present.sum(dim=0)[sentence] - 1 - step] + sentence


class PackedTorchLayer(nn.Module):
    """torch's GRU or LSTM. Its second bias is held at zero, as the paper's cells have only one."""

    def __init__(self, kind: type[nn.GRU | nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.cell = kind(input_size, hidden_size, bidirectional=True)
        for name, weight in self.cell.named_parameters():
            if name.startswith("bias_hh"):
                weight.requires_grad_(False).zero_()

    def forward(self, words: PackedSequence) -> PackedSequence:
        states: PackedSequence = self.cell(words)[0]
        return states


def recurrent_layer(cell: str, input_size: int, hidden_size: int, chunk_size: int) -> nn.Module:
    if cell == "onlstm":
        return PackedONLSTM(input_size, hidden_size, chunk_size)
    return PackedTorchLayer(nn.GRU if cell == "gru" else nn.LSTM, input_size, hidden_size)
