"""Build and dedup on a GPU, beside sentence-transformers: python -m benchmarks.gpu DATASETS

Both are whole processes. The peer runs the backbone in half precision, and mines paraphrases.
"""

import tempfile
from pathlib import Path

import typer

from benchmarks.generated import corpus_file
from benchmarks.report import print_table
from benchmarks.speed import compile_model, cost
from qindex.model.config import DEFAULT_BACKBONE
from qindex.model.device import Device, choose_device

PEER = """
import csv, sys
from sentence_transformers import SentenceTransformer, util
corpus, backbone, device = sys.argv[1:]
questions = [row["question"] for row in csv.DictReader(open(corpus, encoding="utf-8"))]
dtype = "float16" if device == "cuda" else "float32"
model = SentenceTransformer(backbone, device=device, model_kwargs={"dtype": dtype})
util.paraphrase_mining(model, questions, batch_size=512, top_k=10, max_pairs=len(questions))
"""


def main(
    datasets: Path, model: str = "default", rows: int = 1_000_000, device: Device = "cuda"
) -> None:
    corpus, device = str(corpus_file(datasets, rows)), choose_device(device)
    compile_model(model)
    with tempfile.TemporaryDirectory() as folder:
        shared = ["--index", folder, "--device", device]
        build = cost("-m", "qindex", "build", corpus, "--model", model, *shared).seconds
        dedup = cost("-m", "qindex", "dedup", "--out", f"{folder}/groups.jsonl", *shared).seconds
    peer = cost("-c", PEER, corpus, DEFAULT_BACKBONE, device).seconds
    times = (f"{each:.1f} s" for each in (build, dedup, build + dedup, peer))
    print_table(
        ["Questions", "Build", "Dedup", "Both", "sentence-transformers", "Times as fast"],
        [[f"{rows:,}", *times, f"{peer / (build + dedup):.1f}"]],
    )


if __name__ == "__main__":
    typer.run(main)
