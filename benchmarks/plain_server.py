"""The server that one would write without qindex: FastAPI, sentence-transformers and FAISS."""

import csv
from pathlib import Path

import faiss
import numpy as np
import typer
import uvicorn
from fastapi import FastAPI

from benchmarks import peers


def main(corpus: Path, port: int = 8000) -> None:
    with corpus.open(encoding="utf-8", newline="") as file:
        questions = [row["question"] for row in csv.DictReader(file)]
    model, app = peers.backbone(dtype=peers.fastest_type()), FastAPI()
    size = model.encode("a").shape[0]
    # An exact search takes as long whatever the vectors are, so the corpus need not be encoded.
    index = faiss.IndexFlatIP(size)
    index.add(np.random.default_rng(0).standard_normal((len(questions), size), dtype=np.float32))

    @app.get("/search")
    def search(q: str, k: int = 5) -> list[dict[str, object]]:
        scores, rows = index.search(model.encode([q], normalize_embeddings=True), k)
        found = zip(rows[0], scores[0].tolist(), strict=True)
        return [{"question": questions[row], "score": score} for row, score in found]

    uvicorn.run(app, port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
