"""Encoding on a GPU, beside the backbone alone: python -m benchmarks.gpu DATASETS"""

from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import typer

from benchmarks import peers
from benchmarks.generated import new_questions
from benchmarks.report import print_table
from qindex import Matcher
from qindex.model.device import Device

_PEER_BATCH = 256


def main(
    datasets: Path, model: str = "default", rows: int = 100_000, device: Device = "cuda"
) -> None:
    matcher = Matcher.load(model, device=device)
    backbone = peers.backbone().to(matcher.device).half()
    texts = new_questions(datasets, rows + _PEER_BATCH)

    def rate(encode: Callable[[list[str]], object]) -> float:
        """From text to vectors in the host's memory, so no work is left waiting on the card."""
        encode(texts[rows:])
        start = perf_counter()
        encode(texts[:rows])
        return rows / (perf_counter() - start)

    ours = rate(lambda batch: matcher.encode(list(map(matcher.normalise, batch))))
    theirs = rate(lambda batch: backbone.encode(batch, batch_size=_PEER_BATCH))
    print_table(
        ["Questions a second", "The backbone in half precision", "Times as fast"],
        [[f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}"]],
    )


if __name__ == "__main__":
    typer.run(main)
