import pytest
import torch
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from qindex.model.onlstm import BidirectionalONLSTM
from qindex.nsurl.siamese import PackedONLSTM


def step_by_step(layer, words, direction):
    """Equations 1 to 11 for one sentence and one direction, a word at a time."""
    size, levels, chunk = layer.from_hidden.shape[1], layer.levels, layer.chunk_size
    widths = [levels, levels, size, size, size, size]
    input_weights = layer.from_input.weight.chunk(2)[direction].split(widths)
    biases = layer.from_input.bias.chunk(2)[direction].split(widths)
    hidden_weights = layer.from_hidden[direction].T.split(widths)

    h, c, outputs = torch.zeros(size), torch.zeros(size), []
    for x in words:
        master_f, master_i, f, i, o, candidate = (
            w @ x + u @ h + b for w, u, b in zip(input_weights, hidden_weights, biases, strict=True)
        )
        f, i, o, candidate = f.sigmoid(), i.sigmoid(), o.sigmoid(), candidate.tanh()
        master_f = master_f.softmax(0).cumsum(0).repeat_interleave(chunk)
        master_i = 1 - master_i.softmax(0).cumsum(0).repeat_interleave(chunk)
        overlap = master_f * master_i
        f = f * overlap + (master_f - overlap)
        i = i * overlap + (master_i - overlap)
        c = f * c + i * candidate
        h = o * c.tanh()
        outputs.append(h)
    return torch.stack(outputs)


@pytest.mark.parametrize("chunk", [1, 4, 8])
def test_a_padded_batch_follows_the_equations(chunk):
    torch.manual_seed(chunk)
    layer = BidirectionalONLSTM(5, 16, chunk)
    inputs, lengths = 3 * torch.randn(3, 7, 5), [7, 1, 4]
    mask = (torch.arange(7) < torch.tensor(lengths)[:, None]).float()

    for outputs, words, length in zip(layer(inputs, mask), inputs, lengths, strict=True):
        ahead = step_by_step(layer, words[:length], 0)
        behind = step_by_step(layer, words[:length].flip(0), 1).flip(0)
        torch.testing.assert_close(outputs[:length], torch.cat([ahead, behind], dim=1))
        assert not outputs[length:].any()


@pytest.mark.parametrize("lengths", [[7, 1, 4, 7, 2], [1], [3, 3]])
def test_packed_sentences_follow_the_equations(lengths):
    torch.manual_seed(0)
    layer = PackedONLSTM(5, 16, 4)
    sentences = [3 * torch.randn(length, 5) for length in lengths]
    outputs = unpack_sequence(layer(pack_sequence(sentences, enforce_sorted=False)))
    for states, words in zip(outputs, sentences, strict=True):
        ahead = step_by_step(layer.cell, words, 0)
        behind = step_by_step(layer.cell, words.flip(0), 1).flip(0)
        torch.testing.assert_close(states, torch.cat([ahead, behind], dim=1))
