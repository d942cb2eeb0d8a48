"""The network of each system. Only the one in use is imported, with the libraries it needs."""

from qindex.errors import needs_extra
from qindex.model.architecture import (
    AnyArchitecture,
    BertArchitecture,
    NgramArchitecture,
    SiameseArchitecture,
)
from qindex.model.pair_network import PairNetwork


def network_class(shape: AnyArchitecture) -> type[PairNetwork]:
    if isinstance(shape, SiameseArchitecture):
        from qindex.nsurl.baselines.siamese import SiameseNetwork

        return SiameseNetwork
    if isinstance(shape, BertArchitecture):
        from qindex.nsurl.baselines.bert import BertNetwork

        return BertNetwork
    assert isinstance(shape, NgramArchitecture)
    with needs_extra("paper"):
        from qindex.nsurl.baselines.cnn import ConvolutionalNetwork
        from qindex.nsurl.baselines.ngrams import LinearNetwork

    return ConvolutionalNetwork if shape.classifier == "cnn" else LinearNetwork
