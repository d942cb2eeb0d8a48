"""What a batch teaches. `labels` is (batch, batch): 1 duplicate, -1 not, 0 unknown."""

import torch
from torch import Tensor
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    kl_div,
    logsigmoid,
    normalize,
    softplus,
)

_RANKING_WEIGHT = 0.3


def pairs_to_score(vectors: Tensor, labels: Tensor, mined: int) -> tuple[Tensor, Tensor]:
    """Each once: the labelled pairs, and each question with its nearest that have no label."""
    closeness = (vectors @ vectors.T).detach().masked_fill(labels != 0, -torch.inf)
    nearest = closeness.topk(min(mined, len(vectors)), dim=1).indices
    chosen = (labels != 0).scatter(1, nearest, True)
    first, second = (chosen | chosen.T).triu(1).nonzero(as_tuple=True)
    return first, second


def verdict_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The paper's cross-entropy on the labelled pairs, and a gentler loss on the mined ones.

    Some of those are duplicates, with no label to say so. Generalised cross-entropy (Zhang and
    Sabuncu 2018) gives up on a pair that the model is sure about, where the plain kind insists.
    """
    doubt = 0.7  # the authors' q: 0 is cross-entropy, 1 is absolute error
    labelled = binary_cross_entropy_with_logits(logits, (labels > 0).float(), reduction="none")
    mined = (1 - torch.exp(doubt * logsigmoid(-logits))) / doubt
    return (torch.where(labels == 0, mined, labelled) * weights).sum() / (weights.sum() + 1e-9)


def contrastive_loss(vectors: Tensor, labels: Tensor, temperature: float, leeway: float) -> Tensor:
    """InfoNCE: a duplicate should be nearer than every other question, or FAISS will miss it.

    A labelled near miss may be nearer by `leeway` in cosine. To force it behind every free
    rewording would spoil the vectors, and it is the reranker's to refuse.
    """
    closeness = (vectors @ vectors.T - leeway * (labels < 0)) / temperature
    rivals = closeness.masked_fill(labels > 0, -1e4).logsumexp(dim=1, keepdim=True)
    duplicates = (labels > 0).fill_diagonal_(False)
    # Each question counts once, however large its group.
    losses = (softplus(rivals - closeness) * duplicates).sum(dim=1)
    counts = duplicates.sum(dim=1)
    return (losses / counts.clamp(min=1)).sum() / counts.count_nonzero().clamp(min=1)


def distillation_loss(vectors: Tensor, taught: Tensor, temperature: float) -> Tensor:
    """Each question should rank its batch mates as a teacher's vectors do."""
    itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    own, wanted = (
        (each @ each.T / temperature).masked_fill(itself, -1e4).log_softmax(dim=1)
        for each in (vectors, taught)
    )
    return kl_div(own, wanted, reduction="batchmean", log_target=True)


def imitation_loss(vectors: Tensor, taught: Tensor, others: Tensor, temperature: float) -> Tensor:
    """Each vector should be the teacher's, and rank `others` of the teacher's as that one does.

    The cosine alone spends most of its effort on what all the vectors have in common.
    """
    own, wanted = ((each @ others.T / temperature).log_softmax(dim=1) for each in (vectors, taught))
    ranking = kl_div(own, wanted, reduction="batchmean", log_target=True)
    return (1 - (vectors * taught).sum(dim=1)).mean() + _RANKING_WEIGHT * ranking


def anchor_loss(vectors: Tensor, anchors: Tensor, labels: Tensor) -> Tensor:
    """Keep each vector near the mean of those that its duplicates had before training.

    So the model keeps what the backbone knew, and a dialect is drawn to the wordings that it knew.
    """
    mates = (labels > 0).fill_diagonal_(True).to(anchors.dtype)
    return (1 - (vectors * normalize(mates @ anchors)).sum(dim=1)).mean()
