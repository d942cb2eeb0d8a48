import random
import re
import shutil
from itertools import chain
from pathlib import Path

import pytest
import torch
from transformers import PreTrainedTokenizerFast

from benchmarks import fine_tune, peers
from benchmarks.fine_tune import Example, examples_of
from qindex.io.pairs import Member, Pair
from qindex.training.examples import Examples
from tests import tiny
from tests.conftest import ROOT


def test_the_peer_is_kept_from_the_same_files_as_the_model():
    named = re.findall(r"--(?:dev|exclude) (\S+)", (ROOT / "Makefile").read_text())
    folders = {"joined": "models/data", "datasets": "$(DATASETS)"}
    assert {file.format(**folders) for file in fine_tune.HELD_OUT} == set(named)


def test_each_question_of_a_family_is_used_once_and_under_its_own_label():
    questions = ["a1", "a2", "a3", "a4", "b", "c", "d"]
    members = [Member(question, ("file", "1"), question[0]) for question in questions]
    examples = examples_of(Examples([], members), random.Random(1))
    assert sorted(chain(*(each[:2] for each in examples))) == questions[:4]
    assert sorted(chain(*(each.near_misses for each in examples))) == questions[4:]


def test_a_pair_that_differs_joins_an_example_or_makes_one():
    pairs = [Pair("x", "b", False), Pair("a", "b", True), Pair("y", "z", False)]
    examples = examples_of(Examples(pairs), random.Random(1))
    assert sorted(examples) == [("a", "b", ["x"]), ("y", "y", ["z"])]


def test_a_resumed_run_ends_as_an_unbroken_one(backbone, monkeypatch):
    monkeypatch.setattr(fine_tune, "_BATCH", 2)
    monkeypatch.setattr(fine_tune, "_CHECKPOINT_SECONDS", 0)
    texts = tiny.questions(24)
    examples = [Example(*texts[at : at + 2], [texts[at + 2]]) for at in range(0, 24, 3)]
    folder = shutil.copytree(backbone, "backbone")
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=f"{folder}/tokenizer.json", pad_token="<pad>"
    )
    tokenizer.save_pretrained(folder)
    untrained, whole, broken, resumed = (peers.backbone(folder) for _ in range(4))
    fine_tune.train(whole, examples, Path("whole.pt"))

    def stop_after_two_steps(*_):
        if Path("run.pt").exists() and torch.load("run.pt")["done"] == 2:
            raise KeyboardInterrupt

    broken.register_forward_pre_hook(stop_after_two_steps)
    with pytest.raises(KeyboardInterrupt):
        fine_tune.train(broken, examples, Path("run.pt"))
    passes = []
    resumed.register_forward_pre_hook(lambda *_: passes.append(1))
    fine_tune.train(resumed, examples, Path("run.pt"))
    assert len(passes) == 2
    assert (resumed.encode(texts) == whole.encode(texts)).all()
    assert (untrained.encode(texts) != whole.encode(texts)).any()
    with pytest.raises(SystemExit, match="other rows"):
        fine_tune.train(untrained, examples[1:], Path("run.pt"))
