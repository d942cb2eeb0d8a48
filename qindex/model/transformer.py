"""The transformers: the backbone, which reads one question, and the reranker, which reads two.

Tokens are kept flat, (tokens, size), so that no matrix product is spent on padding. Only attention
sees them as a padded batch.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, normalize, pad

from qindex.model.bert import Bert
from qindex.model.tokenizer import Tokenizer
from qindex.types import Sentence

ABSENT = -1e4  # added to a logit, so that softmax passes it over
MISMATCH_SIZE = 128
_ROWS_STEP = 32


def _rounded_up(rows: Tensor) -> Tensor:
    """Add rows of zeros, so that few sizes occur.

    A CPU compiles a product in bfloat16 anew for each size, which takes longer than to run it.
    """
    return pad(rows, (0, 0, 0, -len(rows) % _ROWS_STEP))


class Padding:
    """Moves tokens between flat and padded."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask  # (batch, length), False for padding
        self.places = mask.flatten().nonzero().squeeze(1)
        self.bias = ABSENT * ~mask[:, None, None, :]

    def padded(self, flat: Tensor) -> Tensor:
        empty = flat.new_zeros(self.mask.numel(), flat.size(1))
        filled = empty.index_copy_(0, self.places, flat[: len(self.places)])
        return filled.view(*self.mask.shape, -1)

    def flat(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)


class LoraLinear(nn.Module):
    """A frozen linear layer plus a trained update of low rank (Hu et al. 2021)."""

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
        merged = deepcopy(self.frozen)
        merged.weight.data += self.up.weight.data @ self.down.weight.data
        return merged


def add_lora(module: nn.Module, rank: int) -> None:
    for name, layer in list(module.named_modules()):
        if rank and isinstance(layer, nn.Linear) and not name.startswith("pooler"):
            module.set_submodule(name, LoraLinear(layer, rank))


def merge_lora(module: nn.Module) -> None:
    for name, layer in list(module.named_modules()):
        if isinstance(layer, LoraLinear):
            module.set_submodule(name, layer.merged())


class Layer(nn.Module):
    """BERT's (Devlin et al. 2019), without dropout: on a CPU it costs as much as the products."""

    def __init__(self, bert: Bert) -> None:
        super().__init__()
        self.heads = bert.heads
        self.query, self.key, self.value, self.mix = (
            nn.Linear(bert.size, bert.size) for _ in range(4)
        )
        self.attention_norm = nn.LayerNorm(bert.size, bert.epsilon)
        self.expand = nn.Linear(bert.size, bert.inner_size)
        self.contract = nn.Linear(bert.inner_size, bert.size)
        self.output_norm = nn.LayerNorm(bert.size, bert.epsilon)

    def forward(self, tokens: Tensor, padding: Padding, bias: Tensor, first: int = 0) -> Tensor:
        """With `first`, only so many tokens of each sequence are worked out, and returned."""
        tokens = _rounded_up(tokens)
        key, value = (self._split(part(tokens), padding) for part in (self.key, self.value))
        if first:
            tokens, bias = padding.padded(tokens)[:, :first].flatten(0, 1), bias[:, :, :first]
            tokens, padding = _rounded_up(tokens), Padding(padding.mask[:, :first])
        query = self._split(self.query(tokens) * key.size(-1) ** -0.5, padding)
        with torch.autocast("cpu", enabled=False):  # these products are small, and of every size
            shares = (query @ key.mT + bias).softmax(dim=-1)  # (batch, heads, length, length)
            attended = padding.flat((shares @ value).transpose(1, 2).flatten(2))
        tokens = self.attention_norm(tokens + self.mix(_rounded_up(attended)))
        result: Tensor = self.output_norm(tokens + self.contract(gelu(self.expand(tokens))))
        return result[: len(attended)]

    def _split(self, flat: Tensor, padding: Padding) -> Tensor:
        """(batch, heads, length, size / heads)."""
        padded = padding.padded(flat.float())
        return padded.view(*padding.mask.shape, self.heads, -1).transpose(1, 2)


class Tokens(NamedTuple):
    """Questions as the reranker takes them, one after another, each starting with its CLS."""

    states: Tensor  # (tokens, size), from the last layer that the reranker does not replace
    spelling: Tensor  # (tokens, any): the unit vector of each one's word, or zeros
    lengths: Tensor  # (questions,)


class WordVectors(NamedTuple):
    words: Tensor  # (batch, words, size)
    cls: Tensor  # (batch, 1, size)
    tokens: Tokens | None = None


class Backbone(nn.Module):
    """A pretrained encoder, tuned by LoRA. A word's vector is the mean of its tokens'."""

    positions: Tensor
    embeddings: Tensor
    tuned_ids: Tensor

    def __init__(self, bert: Bert, tokenizer: Tokenizer, reranker_layers: int) -> None:
        super().__init__()
        self.bert, self.size, self.tokenizer = bert, bert.size, tokenizer
        self.shared_layers = max(0, bert.layers - reranker_layers)
        weights = {name: torch.from_numpy(weight) for name, weight in bert.weights().items()}
        self.register_buffer("embeddings", torch.from_numpy(bert.embeddings().astype(np.float16)))
        self.register_buffer("positions", weights.pop("positions"))
        self.input_norm = nn.LayerNorm(bert.size, bert.epsilon)
        self.layers = nn.ModuleList(Layer(bert) for _ in range(bert.layers))
        self.load_state_dict(weights | dict(self.named_buffers()))
        self.requires_grad_(False)
        self.embedding_down: nn.Parameter | None = None

    def tune_embeddings(self, ids: Tensor, rank: int) -> None:
        """Give these tokens an update of low rank. Dialects are mostly a matter of words."""
        self.register_buffer("tuned_ids", ids)  # sorted
        self.embedding_down = nn.Parameter(torch.zeros(len(ids), rank))
        self.embedding_up = nn.Parameter(nn.init.orthogonal_(torch.empty(rank, self.size)))

    def length(self, sentence: Sentence) -> int:
        return self.tokenizer.count(sentence)

    def embed(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Padding, Tensor]:
        """The first layer's (tokens, size), and (batch, words, length) to average them by word."""
        ids, mask, averaging = (
            torch.from_numpy(array).to(self.positions.device)
            for array in self.tokenizer.batch(sentences)
        )
        padding = Padding(mask > 0)
        tokens = self._embed(padding.flat(ids)) + self.positions[padding.places % mask.size(1)]
        return self.input_norm(tokens), padding, averaging

    def forward(self, sentences: Sequence[Sentence], spelling: Tensor) -> WordVectors:
        tokens, padding, averaging = self.embed(sentences)
        states = [tokens]
        for layer in self.layers:
            states.append(layer(states[-1], padding, padding.bias))
        last = padding.padded(states[-1]).float()  # (batch, length, size)
        spelt = padding.flat((averaging > 0).float().mT @ normalize(spelling, dim=-1)).float()
        shared = Tokens(states[self.shared_layers].float(), spelt, padding.mask.sum(dim=1))
        return WordVectors(averaging @ last, last[:, :1], shared)

    def _embed(self, ids: Tensor) -> Tensor:
        embedded = self.embeddings[ids].float()
        if self.embedding_down is None:
            return embedded
        rows = torch.searchsorted(self.tuned_ids, ids).clamp(max=len(self.tuned_ids) - 1)
        update = embedding(rows, self.embedding_down) @ self.embedding_up
        return embedded + update * (self.tuned_ids[rows] == ids).unsqueeze(1)


class StudentLayers(nn.Module):
    """Fewer and narrower layers than the backbone's, on its embeddings. They are trained whole."""

    def __init__(self, backbone: Backbone, count: int, inner_size: int) -> None:
        super().__init__()
        narrow = replace(backbone.bert, inner_size=min(inner_size, backbone.bert.inner_size))
        self.layers = nn.ModuleList(Layer(narrow) for _ in range(count))

    @torch.no_grad()
    def imitate(self, backbone: Backbone, sentences: Sequence[Sentence]) -> None:
        """Become evenly spaced layers of it, less the neurons that matter least on these texts."""
        count, depth = len(self.layers), len(backbone.layers)
        originals = nn.ModuleList(
            deepcopy(backbone.layers[place * depth // count]) for place in range(count)
        )
        merge_lora(originals)
        tokens, padding, _ = backbone.embed(sentences)
        for layer, original in zip(self.layers, originals, strict=True):
            assert isinstance(layer, Layer) and isinstance(original, Layer)
            inner: list[Tensor] = []
            original.contract.register_forward_pre_hook(lambda _, x, to=inner: to.extend(x))
            tokens, weights = original(tokens, padding, padding.bias), original.state_dict()
            neurons, outputs = inner[0][: len(tokens)], weights["contract.weight"]
            order = (neurons.std(dim=0) * outputs.norm(dim=0)).argsort(descending=True)
            kept, dropped = order.tensor_split([layer.expand.out_features])
            weights["contract.bias"] += outputs[:, dropped] @ neurons.mean(dim=0)[dropped]
            weights["contract.weight"] = outputs[:, kept]
            weights |= {name: weights[name][kept] for name in ("expand.weight", "expand.bias")}
            layer.load_state_dict(weights)

    def forward(self, tokens: Tensor, padding: Padding, averaging: Tensor) -> WordVectors:
        for layer in self.layers:
            tokens = layer(tokens, padding, padding.bias)
        last = padding.padded(tokens).float()  # (batch, length, size)
        return WordVectors(averaging @ last, last[:, :1])


class CrossReranker(nn.Module):
    """The backbone's last layers once more, with two questions as one sequence.

    The lower layers read each question alone, so their work serves all its pairs (as in DeFormer,
    Cao et al. 2020). Each question keeps its own CLS and positions, and there is no segment
    embedding, so the score is the same in either order.
    """

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.layers = deepcopy(backbone.layers[backbone.shared_layers :])
        merge_lora(self.layers)
        self.layers.requires_grad_(True)
        size, heads = backbone.size, backbone.bert.heads
        self.sharpness = nn.Parameter(torch.tensor([10.0, 5.0]))  # for meaning and spelling
        self.from_gap = nn.Linear(size, size, bias=False)
        self.from_clues = nn.Linear(2, size, bias=False)
        for added in (self.from_gap, self.from_clues):
            nn.init.zeros_(added.weight)  # training starts from the backbone as it is
        self.across = nn.Parameter(torch.full((len(self.layers), heads, 1, 1), -3.0))
        self.to_partner = nn.Parameter(torch.full((len(self.layers), heads, 1, 1), 1.0))
        self.mismatch = nn.Linear(size, MISMATCH_SIZE)
        self.line = nn.Parameter(torch.tensor([3.5, 10.0]))  # the offset, and the distance's slope
        self.hidden = nn.Linear(2 * size + MISMATCH_SIZE, size)
        self.output = nn.Linear(size, 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, questions: Tokens, first: Tensor, second: Tensor) -> Tensor:
        """For (pairs,) places among the questions, (pairs,) logits."""
        rows, side, padding = _side_by_side(questions.lengths, first, second)
        tokens = questions.states.index_select(0, rows)  # (tokens, size)
        other = (side[:, :, None] != side[:, None, :]) & padding.mask[:, None, :]

        # Each token finds a partner in the other question, and is told how it differs from it.
        states, spelling = padding.padded(tokens), padding.padded(questions.spelling[rows])
        meaning = normalize(states, dim=-1)
        meant, spelt = meaning @ meaning.mT, spelling @ spelling.mT  # (pairs, length, length)
        likeness = self.sharpness[0] * meant + self.sharpness[1] * spelt
        partners = (likeness + ABSENT * ~other).softmax(dim=-1)
        clues = torch.stack([(partners * each).sum(dim=-1) for each in (meant, spelt)], dim=-1)
        gap = tokens - padding.flat(partners @ states)
        gap, clues = _rounded_up(gap), _rounded_up(padding.flat(4 * clues - 2))
        tokens = tokens + (self.from_gap(gap) + self.from_clues(clues))[: len(tokens)]

        biases = (
            padding.bias + other[:, None] * (across + 3 * to_partner * partners[:, None])
            for across, to_partner in zip(self.across, self.to_partner, strict=True)
        )
        for layer in self.layers[:-1]:
            tokens = layer(tokens, padding, next(biases))
        signs = padding.padded(self.mismatch(_rounded_up(tokens)).relu())
        mismatch = signs.amax(dim=1)  # one word is enough
        both = self.layers[-1](tokens, padding, next(biases), first=2).unflatten(0, (-1, 2))

        left, right = normalize(both.float(), dim=-1).unbind(dim=1)  # each (pairs, size)
        squared, size = (left - right) ** 2, left.size(1)
        read = torch.cat([squared * size, (left + right) * size**0.5 / 2, mismatch], dim=-1)
        correction: Tensor = self.output(gelu(self.hidden(read))).squeeze(-1)
        return self.line[0] - self.line[1] * squared.sum(dim=-1) + correction


def _side_by_side(lengths: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Padding]:
    """Each pair as one sequence: the two CLS tokens, the rest of the first, the rest of the second.

    Gives its tokens' rows, and (pairs, length) for whether each is of the second.
    """
    starts = lengths.cumsum(dim=0) - lengths
    first_length, total = lengths[first, None], (lengths[first] + lengths[second])[:, None]
    place = torch.arange(int(total.max()), device=lengths.device)
    side = (place == 1) | (place > first_length)
    within = torch.where(place < 2, 0, torch.where(side, place - first_length, place - 1))
    rows = torch.where(side, starts[second, None], starts[first, None]) + within
    padding = Padding(place < total)
    return rows[padding.mask], side, padding
