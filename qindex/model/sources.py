"""Whatever a user may give as a model."""

import os
from typing import TypeAlias

from qindex.model.registry import Encoder, Reranker
from qindex.model.saved import SavedModel, folder_of

ModelSource: TypeAlias = str | os.PathLike[str] | Encoder | Reranker


def model_from(source: ModelSource) -> SavedModel:
    """qindex's own by name or folder, one of sentence-transformers or model2vec, or an object."""
    if isinstance(loaded := getattr(source, "model", None), SavedModel):  # a Matcher's
        return loaded
    if not isinstance(source, str | os.PathLike):
        from qindex.model.object_model import object_model

        return object_model(source)
    if not folder_of(source):
        from qindex.model.library_model import library_model

        if found := library_model(source):
            return found
    return SavedModel.load(source)
