"""The server that one would write without qindex: FastAPI, sentence-transformers and FAISS."""

import csv
from pathlib import Path

import faiss
import numpy as np
import typer
import uvicorn
from fastapi import FastAPI

from benchmarks import peers


def main(corpus: Path, port: int = 8000, rerank: bool = False) -> None:
    with corpus.open(encoding="utf-8", newline="") as file:
        questions = [row["question"] for row in csv.DictReader(file)]
    model, app = peers.backbone(dtype=peers.fastest_type()), FastAPI()
    reranker = peers.cross_encoder(peers.fastest_type()) if rerank else None
    size = model.encode("a").shape[0]
    # An exact search takes as long whatever the vectors are, so the corpus need not be encoded.
    index = faiss.IndexFlatIP(size)
    index.add(np.random.default_rng(0).standard_normal((len(questions), size), dtype=np.float32))

    @app.get("/search")
    def search(q: str, k: int = 5) -> list[dict[str, object]]:
        scores, rows = index.search(model.encode([q], normalize_embeddings=True), k)
        found = [questions[row] for row in rows[0]]
        best = reranker.predict([(q, each) for each in found]) if reranker else scores[0]
        return [{"question": a, "score": b} for a, b in zip(found, best.tolist(), strict=True)]

    uvicorn.run(app, port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
