"""The embedder that an architecture asks for."""

import logging
from collections.abc import Sequence

from torch import Tensor

from qindex.model.hub import BackbonePin, fetch_backbone
from qindex.nsurl.config import SiameseConfig
from qindex.nsurl.embedders.contextual import ContextualEmbedder, FrozenBackbone, LanguageModel
from qindex.nsurl.embedders.elmo import Elmo
from qindex.nsurl.embedders.embedder import Embedder
from qindex.nsurl.embedders.table import WordTable
from qindex.nsurl.embedders.translator import Translator
from qindex.nsurl.embedders.vector_sources import check_coverage, learn_vectors, read_vectors
from qindex.types import Sentence

log = logging.getLogger(__name__)


def describe_words(shape: SiameseConfig) -> str:
    if shape.words != "contextual":
        learnt = f"{shape.words}, learnt from the training questions, as no file was named"
        return shape.word_vectors or learnt
    stand_in = f"the frozen backbone {shape.backbone}, as no ELMo folder was named"
    source = f"ELMo from {shape.elmo}" if shape.elmo else stand_in
    return f"{source}, after translation by {shape.translator}" if shape.translate else source


def create_embedder(
    shape: SiameseConfig, sentences: Sequence[Sentence], seed: int, device: str
) -> Embedder:
    log.info("Word vectors: %s.", describe_words(shape))
    if shape.words != "contextual":
        if shape.word_vectors:
            source = read_vectors(shape.word_vectors)
            check_coverage(source, sentences, shape.word_vectors)
        else:
            source = learn_vectors(shape.words, sentences, seed)
        return WordTable.from_source(source, sentences, shape.trainable_words)
    translator = Translator(shape.translator, None, device) if shape.translate else None
    embedder = ContextualEmbedder(_language_model(shape, None, device), translator)
    embedder.prepare(sentences)
    return embedder


def load_embedder(
    shape: SiameseConfig, pin: BackbonePin | None, weights: dict[str, Tensor], device: str
) -> Embedder:
    if shape.words != "contextual":
        return WordTable.from_saved(weights, shape.trainable_words)
    translator = None
    if shape.translate:
        translator = Translator.from_saved(shape.translator, weights, device)
    return ContextualEmbedder(_language_model(shape, pin, device), translator)


def _language_model(shape: SiameseConfig, pin: BackbonePin | None, device: str) -> LanguageModel:
    if shape.elmo:
        return Elmo(shape.elmo, pin, device)
    return FrozenBackbone(fetch_backbone(shape.backbone, pin), device)
