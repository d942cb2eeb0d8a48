"""The models that qindex is measured beside. Their libraries are slow to import, so it waits."""

from pathlib import Path
from typing import Any

from qindex.errors import needs_extra
from qindex.model.config import DEFAULT_BACKBONE

FINE_TUNED = Path("models/fine-tuned")
STATIC_MODEL = Path("models/semhash")


def fastest_type() -> str:
    """On this CPU. The backbone is stored in bfloat16, which cripples many."""
    import torch

    from qindex.training.trainer import has_fast_bfloat16

    return "bfloat16" if has_fast_bfloat16(torch.device("cpu")) else "float32"


def backbone(name: str = DEFAULT_BACKBONE, dtype: str = "float32") -> Any:
    with needs_extra("benchmarks"):
        from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, model_kwargs={"dtype": dtype})


def cross_encoder(dtype: str) -> Any:
    """The backbone under an untrained head, which takes as long as a trained one."""
    with needs_extra("benchmarks"):
        from sentence_transformers import CrossEncoder

    return CrossEncoder(DEFAULT_BACKBONE, num_labels=1, model_kwargs={"dtype": dtype})


def static_model() -> Any:
    """For semhash: the backbone, distilled by model2vec as its defaults have it."""
    from model2vec import StaticModel

    if not STATIC_MODEL.exists():
        from model2vec.distill import distill_from_model

        source = backbone()
        distilled = distill_from_model(source[0].auto_model, source.tokenizer, device="cpu")
        distilled.save_pretrained(STATIC_MODEL)
    return StaticModel.from_pretrained(STATIC_MODEL)
