"""The network of each system. Only the one in use is imported, with the libraries it needs."""

from qindex.errors import needs_extra
from qindex.model.registry import ModelConfig
from qindex.nsurl.baselines.pair_network import PairNetwork
from qindex.nsurl.config import BertConfig, NgramConfig, SiameseConfig


def network_class(shape: ModelConfig) -> type[PairNetwork]:
    if isinstance(shape, SiameseConfig):
        from qindex.nsurl.baselines.siamese import SiameseNetwork

        return SiameseNetwork
    if isinstance(shape, BertConfig):
        from qindex.nsurl.baselines.bert import BertNetwork

        return BertNetwork
    assert isinstance(shape, NgramConfig)
    with needs_extra("paper"):
        from qindex.nsurl.baselines.cnn import ConvolutionalNetwork
        from qindex.nsurl.baselines.ngrams import LinearNetwork

    return ConvolutionalNetwork if shape.classifier == "cnn" else LinearNetwork
