import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import torch

from tests import tiny
from tests.conftest import ROOT, SAMPLE

CAPITAL = "ما هي عاصمة المغرب؟"


@pytest.fixture
def built(sample_index):
    """The sample's index, as this test's own default index."""
    shutil.copytree(sample_index.info().path, "indexes/default")


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_build_query_and_info(qindex, model):
    assert "27 questions" in qindex("build", SAMPLE, "--model", model, "--index", "faq").stdout
    asked = qindex("query", CAPITAL, "-k", 2, "--json", QINDEX_INDEX="faq")
    (result,) = objects(asked)
    assert CAPITAL in asked.stdout  # not escaped
    assert (result["query"], result["duplicate"], len(result["matches"])) == (CAPITAL, True, 2)
    assert " ".join(result["matches"][0]) == (
        "id question score duplicate answer metadata doubtful reviewed relevance "
        "url matched body wordings copies offered"
    )
    (info,) = objects(qindex("info", "--index", "indexes/faq", "--json"))
    assert (info["questions"], info["model"], info["format"]) == (27, "tiny", 3)


def test_an_index_lives_through_the_command_line(qindex, model, place):
    def run(*arguments, **more):
        return qindex(*arguments, "--index", place, **more)

    run("build", SAMPLE, "--model", model)
    assert run("add", "--question", CAPITAL, "--answer", "هي").stdout == "Added id 28.\n"
    rows = "id;question;category\n28;ما هي عاصمه المغرب;نادر\nx1;أين النيل؟;\n"
    (made,) = objects(run("add", "-", "--json", stdin=rows))
    assert made == {
        "added": ["x1"],
        "updated": ["28"],
        "unchanged": [],
        "encoded": 1,
        "removed": [],
    }
    (found,) = objects(run("query", "أين", "--where", "Category=نادر", "--json"))
    assert [(match["id"], match["answer"]) for match in found["matches"]] == [("28", "هي")]
    (group,) = objects(run("dedup", "--threshold", 1, "--json", "--out", "groups.csv"))
    assert (group["keep"], group["ids"]) == ("13", ["13", "28"])
    assert "nothing was removed" in run("remove", 28, 99, status=1).stderr
    run("remove", 28, 1)
    run("copy", "./moved")
    assert "27 questions" in qindex("export", "rows.xlsx", "--index", "./moved").stdout


def test_several_files_are_read_as_one(cli, model, pairs_file):
    Path("more.jsonl").write_text('{"q1": "أين", "q2": "متى", "label": false}', encoding="utf-8")
    (found,) = objects(cli("evaluate", pairs_file, "more.jsonl", "--model", model, "--json"))
    assert found["pairs"] == len(list(tiny.pairs())) + 1


def test_a_file_of_queries_gives_a_line_for_each_row(qindex, built):
    done = qindex("query", "--file", "-", "--json", stdin=f"id,question\n1,أين\n2,\n3,{CAPITAL}\n")
    assert [(each["id"], each["query"], len(each["matches"])) for each in objects(done)] == [
        ("1", "أين", 5),
        ("2", "", 0),
        ("3", CAPITAL, 5),
    ]


def test_arabic_has_lines_of_its_own_in_any_locale(qindex, built):
    done = qindex("query", CAPITAL, "-k", 1, PYTHONIOENCODING="ascii")
    assert done.stdout.splitlines()[:5] == [
        CAPITAL,
        "Asked already.",
        "",
        " 1. duplicate  score 1.00  id 13",
        f"    {CAPITAL}",
    ]


def test_control_codes_in_stored_text_stay_text(cli, model):
    question = "أين\x1b[2J\x9b هو\u2028"
    cli("build", tiny.write_csv(Path("c.csv"), ["question"], [[question]]), "--model", model)
    assert "أين\\x1b[2J\\x9b" in cli("query", "أين").stdout
    assert objects(cli("query", "أين", "--json"))[0]["matches"][0]["question"] == question


def test_the_cpu_path_does_not_import_torch(qindex, model):
    for command in (["build", SAMPLE, "--model", model], ["query", CAPITAL]):
        imports = qindex(*command, "--device", "cpu", PYTHONPROFILEIMPORTTIME="1").stderr
        modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "onnxruntime" in modules
        assert "torch" not in modules


def test_compare_needs_no_index_but_can_use_one_s_model(cli, built, model, pairs_file):
    first, second, _ = next(tiny.pairs())
    (one,) = objects(cli("compare", first, second, "--model", model, "--json"))
    many = objects(cli("compare", "--file", pairs_file, "--index", "default", "--json"))
    assert list(one) == ["question1", "question2", "score", "duplicate", "doubtful", "reviewed"]
    assert [(row["question1"], row["question2"]) for row in many] == [p[:2] for p in tiny.pairs()]
    assert many[0]["score"] == pytest.approx(one["score"], abs=1e-5)


def test_evaluate_tells_pairs_from_groups(cli, model, pairs_file):
    done = cli("evaluate", pairs_file, "--model", model, "--threshold", 0, "--json")
    assert (objects(done)[0]["precision"], objects(done)[0]["recall"]) == (0.8, 1)
    rows = [("أين هو؟", 1), ("اين هو", 1), ("متى", 2)]
    groups = tiny.write_csv(Path("groups.csv"), ["question", "group"], rows)
    assert "hit@1      100.0" in cli("evaluate", groups, "--model", model).stdout


def test_train_records_its_command(qindex, backbone, pairs_file):
    Path("small.toml").write_text(f"[architecture]\nbackbone = '{backbone}'\nhidden_size = 8")
    arguments = f"train {pairs_file} --out mine --recipe small.toml --epochs 1 --seed 0"
    assert "Epoch 1 of 1" in qindex(*arguments.split()).stderr
    card = Path("mine/CARD.md").read_text(encoding="utf-8")
    assert f"qindex {arguments}\n" in card
    assert "seed = 0" in card


@pytest.mark.parametrize(
    ("arguments", "cause", "fix"),
    [
        (["query", " "], "empty", "at least one word"),
        (["compare", "أين", "؟", "--index", "default"], "empty", "at least one word"),
        (["query", "أين", "--index", "none"], "no index at indexes/none", "qindex build"),
        (["build", SAMPLE], "already an index", "--replace"),
        (["build", "none.csv", "--replace"], "none.csv: No such file", "Check the path"),
        (["build", SAMPLE, "--replace", "--column", "x"], "no column 'x'", "--column"),
        (["build", SAMPLE, "--replace", "--model", "x"], "no model at x", "default"),
        (["evaluate", SAMPLE], "no labels", "question and group"),
        (["evaluate", ROOT / "data/sample_pairs.csv", "--split", "dev"], "has pairs", "Leave it"),
    ],
)
def test_an_error_is_one_line_with_the_cause_and_the_fix(cli, built, arguments, cause, fix):
    done = cli(*arguments, status=1)
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert fix in line
    assert not done.stdout


def test_a_backbone_that_cannot_be_downloaded(qindex, built):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "empty", "QINDEX_CACHE": "cache"}
    done = qindex("build", SAMPLE, "--replace", "--model", "default", status=1, **offline)
    assert done.stderr.splitlines()[-1].startswith("Error: Cannot download the backbone")
    assert "QINDEX_BACKBONE" in done.stderr
    assert objects(qindex("info", "--json"))[0]["model"] == "tiny"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_a_missing_gpu_is_an_error(qindex, built):
    assert "--device cpu" in qindex("query", "أين", "--device", "cuda", status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "query",
        "query a --file b",
        "query a -k 0",
        "query a.csv",
        "compare a",
        "add",
        "add a --id 1",
        "query a -k 10001",
        "train --out a",
    ],
)
def test_wrong_usage_has_status_2(cli, arguments):
    assert "Usage:" in cli(*arguments.split(), status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_the_earlier_index(qindex, built, model, stop):
    rows = ([f"{CAPITAL} {number}"] for number in range(50_000))
    corpus = tiny.write_csv(Path("large.csv"), ["question"], rows)
    command = [sys.executable, ROOT / "cli.py", "build", corpus, "--model", model, "--replace"]
    # A shell's background job ignores SIGINT, and would pass that on to the build.
    heed_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=heed_sigint) as build:
        while build.poll() is None and not list(Path("indexes/default").glob("*.draft")):
            time.sleep(0.01)
        build.send_signal(stop)
    assert build.returncode != 0
    assert objects(qindex("query", CAPITAL, "--json"))[0]["matches"][0]["id"] == "13"

    qindex("build", SAMPLE, "--model", model, "--replace")
    assert not list(Path("indexes/default").glob("*.draft*"))


def test_on_a_terminal_each_text_takes_its_own_direction(built):
    reader, writer = os.openpty()
    command = [sys.executable, ROOT / "cli.py", "query", CAPITAL, "-k", "1"]
    subprocess.run(command, stdout=writer, check=True)
    assert f"    \u2068{CAPITAL}\u2069\r\n" in os.read(reader, 4096).decode()
