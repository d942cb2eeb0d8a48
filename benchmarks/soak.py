"""Whether a busy server's memory stays level, and no write is lost (on Linux):
python -m benchmarks.soak DATASETS [--minutes 30]

It uses a copy of the index that `benchmarks.scale` leaves, or else builds one.
"""

import json
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from benchmarks.generated import corpus_file, index_folder, questions
from benchmarks.report import percent, print_table
from benchmarks.servers import MODERATOR, Server, serving
from qindex import Index, limits

_CLIENTS = 8
_WRITES_A_SECOND = 5
_KEYS = 500  # few enough that the index soon stops growing
_PERIODS = 30  # of which the first third are for caches to fill
_LEVEL = 0.05
_ARABIC = range(0x627, 0x63B)
_ALPHABETS = [
    _ARABIC,
    range(0x30, 0x3A),  # digits
    range(0x61, 0x7B),  # Latin
    range(0x430, 0x450),  # Cyrillic
    range(0x671, 0x6D4),  # Persian, Urdu and their kin
    range(0x905, 0x93A),  # Devanagari
    range(0x4E00, 0x9FA0),  # Chinese
    range(0xAC00, 0xD7A4),  # Korean
    range(0x1F300, 0x1F650),  # emoji
]


def varied_texts(datasets: Path, seed: int) -> Iterator[str]:
    """Each has words never seen before. Of 100, 10 are of a word or two and 3 are long."""
    rng, asked = random.Random(seed), questions(datasets, seed)

    def new_word(alphabet: range) -> str:
        return "".join(map(chr, rng.choices(alphabet, k=rng.randint(2, 9))))

    while True:
        (sentences,) = rng.choices([0, 1, 4, rng.randint(10, 200)], [10, 77, 10, 3])
        words = [word for _ in range(sentences) for word in next(asked).split()]
        words += [new_word(rng.choice(_ALPHABETS)) for _ in range(rng.randint(0, 1) + sentences)]
        rng.shuffle(words)
        yield " ".join([new_word(_ARABIC), *words])[: limits.SERVED_CHARACTERS].strip()


def read(server: Server, texts: Iterator[str], until: float) -> Counter[str]:
    counts = Counter[str]()
    while time.monotonic() < until:
        text, turn = next(texts), counts["Reads"]
        if turn % 50 == 49:
            q, match = (" ".join(each[:60].split()[:8]) for each in (text, next(texts)))
            reply = server.client.get("/explain", params={"q": q, "match": match})
        elif turn % 10 == 9 or len(text) > 1000:
            body = {"q": text, "k": 1 + turn % 20, "where": [f"id!={turn}"]}
            reply = server.client.post("/search", json=body)
        else:
            reply = server.client.get("/search", params={"q": text})
        counts.update(Reads=1, Failed=not reply.is_success)
    return counts


def write(
    server: Server, texts: Iterator[str], until: float, expected: dict[str, str | None]
) -> Counter[str]:
    rng, counts, start = random.Random(0), Counter[str](), time.monotonic()
    while time.monotonic() < until:
        key, text = f"new-{rng.randrange(_KEYS)}", next(texts)
        if removing := expected.get(key) and rng.random() < 0.5:
            reply = server.client.delete(f"/questions/{key}", headers=MODERATOR)
        else:
            body = {"id": key, "question": text}
            reply = server.client.post("/questions", json=body, headers=MODERATOR)
        if reply.is_success:
            expected[key] = None if removing else text
        counts.update(Writes=1, Failed=not reply.is_success)
        time.sleep(max(0, start + counts["Writes"] / _WRITES_A_SECOND - time.monotonic()))
    return counts


def resident_megabytes(server: Server, until: float) -> float:
    """The median from now until then, so that one long request does not count as growth."""
    samples: list[int] = []
    while not samples or time.monotonic() < until:
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        samples.append(int(status.partition("VmRSS:")[2].split()[0]))
        time.sleep(0.2)
    return statistics.median(samples) * 1024 / 1e6


def spread(memory: Sequence[float]) -> float:
    """How far the highest is above the lowest, in the last two thirds."""
    settled = memory[len(memory) // 3 :]
    return max(settled) / min(settled) - 1


def lost_writes(folder: Path, expected: dict[str, str | None]) -> int:
    with Index.open(folder, device="cpu") as index:
        index.export(file := folder / "rows.jsonl")
    stored = {row["id"]: row["question"] for row in map(json.loads, file.read_bytes().splitlines())}
    return sum(stored.get(key) != text for key, text in expected.items())


def main(datasets: Path, model: str = "default", rows: int = 100_000, minutes: float = 30) -> None:
    expected: dict[str, str | None] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "index")
        if index_folder(model, rows).exists():
            shutil.copytree(index_folder(model, rows), folder)
        else:
            Index.build(corpus_file(datasets, rows), folder, model=model, progress=True).close()
        with serving(folder) as server, ThreadPoolExecutor(_CLIENTS + 1) as pool:
            start = time.monotonic()
            ends = [start + 60 * minutes * (done + 1) / _PERIODS for done in range(_PERIODS)]
            texts = [varied_texts(datasets, seed) for seed in range(4, 5 + _CLIENTS)]
            clients = [pool.submit(read, server, each, ends[-1]) for each in texts[1:]]
            clients.append(pool.submit(write, server, texts[0], ends[-1], expected))
            memory = [resident_megabytes(server, end) for end in ends]
            counts = sum((client.result() for client in clients), Counter[str]())
        counts["Lost"] = lost_writes(folder, expected)  # `serving` has killed the server
    names = ["Reads", "Writes", "Failed", "Lost"]
    print_table(names, [[f"{counts[name]:,}" for name in names]])
    print()
    print_table(
        ["Minute", *(f"{(end - start) / 60:.3g}" for end in ends)],
        [["Resident MB", *(f"{each:.0f}" for each in memory)]],
    )
    level = spread(memory) <= _LEVEL
    print(
        f"\nMemory {'is' if level else 'is NOT'} level: in the last {minutes * 2 / 3:.3g} minutes "
        f"it varied by {percent(spread(memory))}%, and {_LEVEL:.0%} is allowed."
    )
    if counts["Failed"] or counts["Lost"] or not level:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
