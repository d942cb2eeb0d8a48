"""What a batch teaches. `labels` is (batch, batch): 1 duplicate, -1 not, 0 unknown."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, softplus

from qindex.model.head import Head
from qindex.training.recipe import Recipe


def batch_loss(head: Head, vectors: Tensor, labels: Tensor, recipe: Recipe) -> Tensor:
    return (
        pair_loss(head, vectors, labels)
        + recipe.contrastive_weight * contrastive_loss(vectors, labels, recipe.temperature)
        + recipe.mined_weight * mined_loss(head, vectors, labels, recipe.mined_negatives)
    )


def pair_loss(head: Head, vectors: Tensor, labels: Tensor) -> Tensor:
    """The paper's loss: cross-entropy on the labelled pairs."""
    first, second = labels.nonzero(as_tuple=True)
    targets = (labels[first, second] > 0).float()
    return binary_cross_entropy_with_logits(head(vectors[first], vectors[second]), targets)


def contrastive_loss(vectors: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """InfoNCE: a duplicate should be nearer than every other question, or FAISS will miss it."""
    closeness = vectors @ vectors.T / temperature
    rivals = closeness.masked_fill(labels > 0, -1e4).logsumexp(dim=1, keepdim=True)
    duplicates = (labels > 0).fill_diagonal_(False)
    # Each question counts once, however large its group.
    losses = (softplus(rivals - closeness) * duplicates).sum(dim=1)
    counts = duplicates.sum(dim=1)
    return (losses / counts.clamp(min=1)).sum() / counts.count_nonzero().clamp(min=1)


def mined_loss(head: Head, vectors: Tensor, labels: Tensor, count: int) -> Tensor:
    """Teach the head that the nearest unlabelled questions are not duplicates.

    Some are, with no label to say so. Generalised cross-entropy (Zhang and Sabuncu 2018) gives
    up on a pair that the model is sure about, where the plain kind would insist.
    """
    closeness = (vectors @ vectors.T).detach().masked_fill(labels != 0, -torch.inf)
    nearest = closeness.topk(min(count, len(vectors)), dim=1)
    first, rank = nearest.values.isfinite().nonzero(as_tuple=True)
    logits = head(vectors[first], vectors[nearest.indices[first, rank]])
    doubt = 0.7  # the authors' q: 0 is cross-entropy, 1 is absolute error
    losses = (1 - torch.exp(doubt * logsigmoid(-logits))) / doubt
    return losses.sum() / max(len(losses), 1)
