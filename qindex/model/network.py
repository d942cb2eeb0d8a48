"""qindex's own Siamese network, in torch: word vectors, the encoder, the head and the reranker."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad
from torch.nn.utils.rnn import pad_sequence

from qindex.model import spelling
from qindex.model.bert import Bert
from qindex.model.config import Config
from qindex.model.hub import BackbonePin, fetch_backbone, loading
from qindex.model.onlstm import BidirectionalONLSTM
from qindex.model.registry import Blend, suits_student
from qindex.model.saved import SavedModel
from qindex.model.stored_network import StoredNetwork
from qindex.model.tokenizer import cached_tokenizer
from qindex.model.transformer import (
    Backbone,
    CrossReranker,
    StudentLayers,
    Tokens,
    WordVectors,
    add_lora,
)
from qindex.model.weights import Weights, with_bert_names
from qindex.types import Floats, Sentence

if TYPE_CHECKING:
    from qindex.model.auto_backbone import AutoBackbone

# Tokens in a batch. On a CPU, few enough that a layer's activations stay in the cache.
_BATCH_TOKENS = {"cpu": 640, "cuda": 16384}


class NgramWords(nn.Module):
    """Word vectors with no backbone: the mean of a table's rows for a word's n-grams."""

    size = spelling.TABLE_SIZE

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(spelling.TABLE_ROWS, self.size, mode="mean")
        nn.init.normal_(self.table.weight, std=0.1)
        self._rows_of = lru_cache(maxsize=200_000)(spelling.table_rows)

    def length(self, sentence: Sentence) -> int:
        return 1  # so cheap that padding does not matter

    def forward(self, sentences: Sequence[Sentence], spelt: Tensor) -> WordVectors:
        place = {word: at for at, word in enumerate(dict.fromkeys(chain(*sentences)))}
        bags = list(map(self._rows_of, place))
        rows, starts = list(chain(*bags)), list(accumulate(map(len, bags[:-1]), initial=0))
        distinct = self.table(*(torch.tensor(each, device=spelt.device) for each in (rows, starts)))
        places = [torch.tensor([place[word] for word in sentence]) for sentence in sentences]
        words = embedding(pad_sequence(places, batch_first=True).to(spelt.device), distinct)
        return WordVectors(words, torch.zeros_like(words[:, :1]))


class SequenceAttention(nn.Module):
    """Sequence-weighted attention (Felbo et al. 2017)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(size))  # it starts as a plain mean

    def shares(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, words): each word's part of the attention."""
        importance = (states * self.weight).sum(dim=-1).masked_fill(mask == 0, -torch.inf)
        return torch.softmax(importance, dim=-1)

    def forward(self, states: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Average `values` (batch, words, any) by the importance that `states` give each word."""
        return (self.shares(states, mask).unsqueeze(-1) * values).sum(dim=1)


class Pooling(nn.Module):
    """The paper's ON-LSTM and attention, with two short cuts around the recurrent layers.

    Word vectors skip into the start of the result and spelling into its end, so the head can tell
    a difference of meaning from one of letters. Untrained, this searches as the backbone does.
    """

    def __init__(self, word_size: int, config: Config) -> None:
        super().__init__()
        self.size, self.cls_weight = config.vector_size, config.opening_weight
        input_sizes = [word_size, *[self.size] * config.recurrent_layers][:-1]
        self.recurrent = nn.ModuleList(
            BidirectionalONLSTM(size, config.hidden_size, config.chunk_size) for size in input_sizes
        )
        self.dropout = nn.Dropout(config.dropout)
        self.skip = nn.Linear(word_size, min(config.meaning_size, self.size), bias=False)
        nn.init.orthogonal_(self.skip.weight)
        self.meaning_attention = SequenceAttention(self.size)
        self.spelling_attention = SequenceAttention(self.size)
        self.spelling_weight = nn.Parameter(torch.tensor([0.3]))

    def forward(self, read: WordVectors, spelt: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, vector) unit vectors, and (batch, words) for the attention."""
        states = self.skip(read.words + self.cls_weight * read.cls)
        states = pad(states, (0, self.size - states.size(-1)))  # (batch, words, vector)
        if self.recurrent:
            context = read.words
            for layer in self.recurrent:
                context = layer(self.dropout(context), mask)
            states = states + context
        meaning = normalize(self.meaning_attention(states, states, mask))  # (batch, vector)
        letters = normalize(self.spelling_attention(states, spelt, mask))  # (batch, vector / 2)
        vectors = normalize(meaning + self.spelling_weight * pad(letters, (self.size // 2, 0)))
        return vectors.float(), self.meaning_attention.shares(states, mask)


def mlp(input_size: int, hidden_sizes: Sequence[int], dropout: float) -> nn.Sequential:
    """The paper's decision layers (section 2.3.4), up to the logit."""
    sizes, layers = [input_size, *hidden_sizes], nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        layers.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)])
    return layers.append(nn.Linear(sizes[-1], 1))


class Head(nn.Module):
    """The paper's MLP on the element-wise squared distance, as a correction to the distance.

    The correction is bounded because, far from its training data, a free MLP ranks worse than
    the distance alone.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.bound = config.head_bound
        self.offset = nn.Parameter(torch.tensor([4.0]))
        self.slope = nn.Parameter(torch.tensor([10.0]))
        self.mlp = mlp(config.vector_size, config.head_sizes, config.dropout)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """Two (pairs, vector) to (pairs,) logits."""
        squared = (left - right) ** 2
        scaled = squared * squared.size(-1)  # brings the MLP's inputs near to 1
        correction = self.bound * torch.tanh(self.mlp(scaled).squeeze(-1).float())
        return self.offset - self.slope * squared.sum(dim=-1) + correction

    @torch.no_grad()
    def rescale(self, slope: float, offset: float) -> None:
        """Make every logit `slope` times what it was, plus `offset`."""
        self.offset.mul_(slope).add_(offset)
        self.slope.mul_(slope)
        self.bound *= slope


class Student(nn.Module):
    """A smaller encoder, distilled from the network's own. It is all that a build has to run."""

    def __init__(self, backbone: Backbone, config: Config) -> None:
        super().__init__()
        self.words = StudentLayers(backbone, config.student_layers, config.student_inner_size)
        self.encoder = Pooling(backbone.size, config)


class Encoded(NamedTuple):
    vectors: Tensor  # (questions, vector)
    tokens: Tokens | None  # in the order that they were read, which `places` undoes
    places: Tensor


class Network(StoredNetwork):
    def __init__(
        self,
        config: Config,
        idf: Floats,
        seen: Sequence[Sentence] | Tensor,
        pin: BackbonePin | None,
    ) -> None:
        """`seen` is the training text, or the ids of the tokens whose embeddings are tuned."""
        super().__init__()
        self.words = self._word_source(config, seen, pin)
        self.encoder = Pooling(self.words.size, config)
        self.head = Head(config)
        self.reranker = None
        if config.reranker_layers and isinstance(self.words, Backbone):
            self.reranker = CrossReranker(self.words)
        self.student = None
        if config.student_layers and isinstance(self.words, Backbone):
            self.student = Student(self.words, config)
        self.idf, self.speller = idf, spelling.Speller(idf, config.hidden_size)
        self.blend = Blend(head=0.5, reranker=0.5) if self.reranker else Blend(head=1)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        stored = Weights.of(saved)
        weights = {name: torch.tensor(each) for name, each in stored.network.items()}
        seen = weights.pop("words.tuned_ids", torch.empty(0))
        network = cls(saved.config_of(Config), stored.idf, seen, saved.backbone)
        network.load_trained(
            with_bert_names(weights) if isinstance(network.words, Backbone) else weights
        )
        network.blend = stored.blend
        return network.eval()

    def add_student(self, config: Config, sample: Sequence[Sentence]) -> Student:
        """In place of any that it has, one that starts as a part of its own encoder."""
        assert isinstance(self.words, Backbone)
        self.student = Student(self.words, config).to(self.device)
        self.student.words.imitate(self.words, sample)
        self.student.encoder.load_state_dict(self.encoder.state_dict())
        return self.student

    def forward(
        self, sentences: Sequence[Sentence], *, by_student: bool = False
    ) -> tuple[Tensor, Tensor, WordVectors]:
        """For one batch: the unit vectors, the attention on each word, and what they came from."""
        spelt = torch.from_numpy(self.speller.batch(sentences)).to(self.device)
        mask = torch.from_numpy(spelling.word_mask(sentences)).to(self.device)
        if by_student and self.student:
            assert isinstance(self.words, Backbone)
            with torch.no_grad():  # the embeddings are the teacher's to change
                embedded = self.words.embed(sentences)
            read = self.student.words(*embedded)
            return *self.student.encoder(read, spelt, mask), read
        read = self.words(sentences, spelt)
        return *self.encoder(read, spelt, mask), read

    def encode(
        self, sentences: Sequence[Sentence], *, to_rerank: bool = False, by_student: bool = False
    ) -> Encoded:
        lengths = torch.tensor(list(map(self.words.length, sentences)))
        batches, vectors, tokens = list(self._batches(lengths)), [], []
        for rows in batches:
            batch = [sentences[row] for row in rows.tolist()]
            batch_vectors, _, read = self(batch, by_student=by_student)
            vectors.append(batch_vectors)
            tokens += [read.tokens] if to_rerank and self.reranker else []
        places = torch.cat(batches).argsort().to(self.device)
        joined = Tokens(*map(torch.cat, zip(*tokens, strict=True))) if tokens else None
        return Encoded(torch.cat(vectors)[places], joined, places)

    def vectors(self, sentences: Sequence[Sentence]) -> Tensor:
        """Those that an index stores, and the head reads."""
        found = torch.empty(len(sentences), self.encoder.size, device=self.device)
        for short in (True, False):
            if rows := [at for at, each in enumerate(sentences) if suits_student(each) == short]:
                found[rows] = self.encode([sentences[at] for at in rows], by_student=short).vectors
        return found

    def rerank(self, encoded: Encoded, first: Tensor, second: Tensor) -> Tensor:
        """The reranker's logits for pairs of the encoded questions."""
        tokens, first, second = encoded.tokens, encoded.places[first], encoded.places[second]
        assert self.reranker and tokens
        batches = list(self._batches((tokens.lengths[first] + tokens.lengths[second]).cpu()))
        logits = [self.reranker(tokens, first[rows], second[rows]) for rows in batches]
        return torch.cat(logits)[torch.cat(batches).argsort()].float()

    def fitted(self) -> dict[str, Tensor]:
        ids = {name: each for name, each in self.named_buffers() if name == "words.tuned_ids"}
        return {
            "rarity": torch.from_numpy(self.idf),
            "blend": torch.tensor(self.blend).double(),
        } | ids

    def _batches(self, lengths: Tensor) -> Iterator[Tensor]:
        """Rows of like length, so that attention spends little on padding."""
        ordered, rows = lengths.sort(stable=True)
        batch = (ordered.cumsum(dim=0) - 1) // _BATCH_TOKENS[self.device.type]
        yield from rows.split(batch.unique(return_counts=True)[1].tolist())

    def _word_source(
        self, config: Config, seen: Sequence[Sentence] | Tensor, pin: BackbonePin | None
    ) -> "NgramWords | Backbone | AutoBackbone":
        if not config.backbone:
            return NgramWords()
        files = fetch_backbone(config.backbone, pin)
        self.pin, tokenizer = files.pin, cached_tokenizer(files)
        with loading(files):
            bert = Bert.in_folder(files.folder)
            backbone = bert and Backbone(bert, tokenizer, config.reranker_layers)
        if not backbone:
            from qindex.model.auto_backbone import AutoBackbone

            other = AutoBackbone(files, tokenizer)
            add_lora(other.transformer, config.adapter_rank)
            return other
        add_lora(backbone, config.adapter_rank)
        if not isinstance(seen, Tensor):
            seen = torch.tensor(tokenizer.frequent(seen), dtype=torch.int64)
        if config.embedding_rank and len(seen):
            backbone.tune_embeddings(seen, config.embedding_rank)
        return backbone
