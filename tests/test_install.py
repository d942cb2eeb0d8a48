"""A plain install: what runs in it, what it says of the rest, and whom it talks to.

PLAIN_VENV names an environment with nothing but the wheel, as .ci/run makes one. Without it, the
command runs in this environment, with the libraries of the extras hidden.
"""

import hashlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from packaging.requirements import Requirement

from qindex import QindexError, environment
from qindex.extras import how_to_get
from qindex.model import device
from qindex.model.hub import BACKBONE_FILES
from tests.conftest import ROOT, SAMPLE

VENV = os.environ.get("PLAIN_VENV")
STORED = ROOT / "tests" / "stored" / "format-2-model-2"
LEFT_OUT = ["gensim", "matplotlib", "pandas", "scipy", "sklearn", "torch", "transformers"]
RICE = "كيف اطبخ الأرز؟"

SITECUSTOMIZE = f"""
import sys
sys.modules.update(dict.fromkeys({[] if VENV else LEFT_OUT}))

def note(event, arguments):
    if event == "socket.connect":
        with open("connections", "a") as file:
            print(arguments[1], file=file)

sys.addaudithook(note)
"""


class Plain:
    """The command, as a new user has it: with an empty home, and no variable of ours."""

    def __init__(self, folder):
        (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
        self.home = folder / "home"
        self.home.mkdir()
        self.command = [f"{VENV}/bin/qindex"] if VENV else [sys.executable, ROOT / "cli.py"]
        hub_cache = Path.home() / ".cache" / "huggingface"
        self.variables = {
            "HF_HOME": str(hub_cache),
            **{k: v for k, v in os.environ.items() if "TELEMETRY" not in k and "XDG_" not in k},
            "HOME": str(self.home),
            "PYTHONPATH": str(folder),
            "QINDEX_CACHE": "cache",
        }

    def start(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([*self.command, *arguments], env=self.variables, **pipes)

    def __call__(self, *arguments, status=0):
        """Its output, or its error if it is to fail."""
        process = self.start(*arguments)
        out, error = process.communicate()
        assert process.returncode == status and "Traceback" not in error, error
        return error.splitlines()[-1] if status else out


@pytest.fixture
def plain(tmp_path):
    return Plain(tmp_path)


@pytest.fixture
def hub(plain):
    """It serves the stored index's backbone, after answering with each of its `faults`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.path, self.headers["User-Agent"]))
            file = STORED / "backbone" / Path(self.path).name
            fault = server.faults.pop() if server.faults else None if file.exists() else 404
            if fault == "hang up":
                return
            content = b"" if fault else file.read_bytes()
            self.send_response(fault or 200)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        plain.variables |= {"HF_ENDPOINT": address, "HF_HUB_CACHE": "hub", "HF_HOME": "hf"}
        yield server
        server.shutdown()


@pytest.mark.skipif(not VENV, reason="PLAIN_VENV is not set")
def test_it_is_small():
    megabytes = subprocess.check_output(["du", "-sm", VENV]).split()[0]
    assert int(megabytes) * 2**20 <= 550e6
    (packages,) = Path(VENV).glob("lib/*/site-packages")
    assert [name for name in [*LEFT_OUT, "qindex"] if (packages / name).exists()] == ["qindex"]


def test_it_builds_searches_and_serves(plain):
    plain("build", SAMPLE, "--index", "./faq")
    Path("connections").unlink(missing_ok=True)  # those of the first download
    assert json.loads(plain("query", RICE, "--index", "./faq", "--json"))["matches"][0]["id"] == "1"
    plain("dedup", "--index", "./faq", "--out", "groups.xlsx")
    assert Path("groups.xlsx").stat().st_size

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with plain.start("serve", "--index", "./faq", "--port", str(port)) as server:
        try:
            address = f"http://127.0.0.1:{port}"
            assert any(address in line for line in server.stderr)
            with urlopen(f"{address}/search?{urlencode({'q': RICE})}") as reply:
                assert json.load(reply)["matches"][0]["id"] == "1"
            with urlopen(address) as page:
                assert b"<html" in page.read()
            server.stderr.close()  # as when Ctrl-C has ended the reader of its log
            server.terminate()
            server.wait(30)
        finally:
            server.kill()
    assert not Path("connections").exists()
    assert not list(plain.home.iterdir())  # where ONNX Runtime would queue its telemetry


def test_a_stored_index_opens_and_its_backbone_is_asked_for_once(plain, hub):
    shutil.copytree(STORED, "stored")
    expected = json.loads((STORED / "results.jsonl").read_bytes().splitlines()[0])
    query = ("query", expected["query"], "--index", "./stored", "-k", "27", "--json")
    hub.faults = [503]
    scores = {match["id"]: match["score"] for match in json.loads(plain(*query))["matches"]}
    for match in expected["matches"]:
        assert scores[match["id"]] == pytest.approx(match["score"], abs=0.01)
    assert {Path(path).name for path, _ in hub.requests} == set(BACKBONE_FILES)
    assert not any("torch/" in agent or "agent/" in agent for _, agent in hub.requests)

    Path("connections").unlink()
    shutil.rmtree("cache")
    plain(*query)
    assert not Path("connections").exists()


def test_with_no_network_it_gives_up_at_once_and_says_what_to_do(plain, hub):
    hub.faults = ["hang up"] * 99
    message = plain("build", SAMPLE, status=1)
    assert len(hub.requests) == 1
    advice = [*BACKBONE_FILES, "/tree/d6cffd33", "QINDEX_BACKBONE", "--model fast"]
    assert [each for each in advice if each not in message] == []
    plain("build", SAMPLE, "--model", "fast")
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train {pairs} --out model", "train"),
        ("train {pairs} --out model --recipe paper", "paper"),
        ("train {pairs} --out model --recipe paper --elmo folder", "elmo"),
        ("plot {pairs} --out figures", "paper"),
        ("compare one two --device cuda", "gpu"),
    ],
)
def test_a_command_names_the_extra_that_it_needs(plain, pairs_file, command, extra):
    message = plain(*shlex.split(command.format(pairs=pairs_file)), status=1)
    assert f"[{extra}]" in message.partition("pip install ")[2]


def test_a_trained_model_and_the_task_s_files_need_no_extra(plain, model, pairs_file):
    assert json.loads(plain("evaluate", pairs_file, "--model", model, "--json"))["pairs"] == 45
    assert len(plain("compare", "--file", pairs_file, "--model", model, "--json").split("\n")) == 46
    plain("predict", pairs_file, "--model", model, "--out", "submission.csv")
    plain("augment", pairs_file, "--out", "more.csv")
    lines = [Path(name).read_bytes().count(b"\n") for name in ("submission.csv", "more.csv")]
    assert lines == [1 + 45, 1 + 189]


def test_a_model_of_the_paper_names_its_extra(plain, paper_seeds):
    model = min(folder for folder in paper_seeds.iterdir() if folder.is_dir())
    assert "[paper]" in plain("compare", "one", "two", "--model", model, status=1)


def test_with_a_gpu_and_no_torch_auto_takes_the_cpu(monkeypatch):
    monkeypatch.setattr(device, "_driver_sees_a_gpu", lambda: True)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert device.choose_device("auto") == "cpu"
    with pytest.raises(QindexError, match="the extra 'gpu'"):
        device.choose_device("cuda")


GIT = {"vcs_info": {"vcs": "git", "commit_id": "c0ffee", "requested_revision": "main"}}
LIBRARIES = ["scipy>=1.14", "torch>=2.9"]


@pytest.mark.parametrize(
    ("url", "details", "arguments"),
    [
        ("{uri}/my%20code", {"dir_info": {}}, ["{here}/my code[train]"]),
        ("{uri}", {"dir_info": {"editable": True}}, ["--editable", "{here}[train]"]),
        ("{uri}/q.whl", {"archive_info": {}}, ["{here}/q.whl[train]"]),
        ("{uri}/deleted.whl", {"archive_info": {}}, LIBRARIES),
        ("https://a.test/q", GIT, ["qindex[train] @ git+https://a.test/q@c0ffee"]),
        (
            "ssh://git@a.test/q",
            GIT | {"subdirectory": "py"},
            ["qindex[train] @ git+ssh://git@a.test/q@c0ffee#subdirectory=py"],
        ),
        ("https://me:secret@a.test/q", GIT, LIBRARIES),
        ("https://secret@a.test/q", GIT, LIBRARIES),
        ("https://a.test/q?token=secret", GIT, LIBRARIES),
        ("https://a.test/secret/q.whl", {"archive_info": {}}, LIBRARIES),
        (None, {}, LIBRARIES),
    ],
)
def test_the_install_line_fits_the_source_and_holds_no_secret(url, details, arguments, installed):
    here = Path.cwd()
    Path("my code").mkdir()
    Path("q.whl").touch()
    if url:
        origin = details | {"url": url.format(uri=here.as_uri())}
        (installed / "direct_url.json").write_text(json.dumps(origin))
    line = shlex.split(how_to_get("torch", "train").partition("Run: ")[2])
    assert line == [sys.executable, "-m", "pip", "install"] + [
        each.format(here=here) for each in arguments
    ]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    record = tmp_path / "qindex-0.1.0.dist-info"
    record.mkdir()
    needs = ["numpy", "jax; extra == 'gpu'", *(f"{each}; extra == 'train'" for each in LIBRARIES)]
    (record / "METADATA").write_text("".join(f"Requires-Dist: {each}\n" for each in needs))
    monkeypatch.syspath_prepend(tmp_path)
    return record


def test_what_uv_installed_is_extended_with_uv(installed):
    (installed / "INSTALLER").write_text("uv")
    assert "Run: uv pip install --python " in how_to_get("torch", "train")


@pytest.mark.parametrize(("library", "extra"), [("gensim", "paper")])
@pytest.mark.parametrize("minor", [11, 12, 13, 14])
def test_no_install_line_is_given_that_would_not_bring_the_library(
    library, extra, minor, monkeypatch
):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = map(Requirement, project["optional-dependencies"][extra])
    (marker,) = (each.marker for each in declared if each.name == library)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, minor, 0))
        message = how_to_get(f"{library}.models", extra)
    assert ("Run: " in message) == marker.evaluate({"python_version": f"3.{minor}"})


@pytest.mark.parametrize(("platform", "torch", "threads"), [
    ("darwin", True, "1"), ("darwin", False, None), ("linux", True, None),
])  # fmt: skip
def test_openmp_is_held_back_only_where_two_copies_would_crash(
    platform, torch, threads, monkeypatch
):
    variables = {}
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", variables)
        patch.setattr(sys, "platform", platform)
        patch.setattr(environment, "_CPU_QUOTA", Path("none"))
        if not torch:
            patch.setitem(sys.modules, "torch", None)
        environment.prepare_libraries()
    assert variables.get("OMP_NUM_THREADS") == threads
    assert ("KMP_DUPLICATE_LIB_OK" in variables) == bool(threads)


@pytest.mark.parametrize(
    ("quota", "cores", "threads"),
    [("150000 100000", 2, "2"), ("max 100000", 8, None), ("1600000 100000", 8, None)],
)
def test_a_container_s_quota_bounds_the_threads(quota, cores, threads, monkeypatch):
    variables = {}
    Path("cpu.max").write_text(f"{quota}\n")
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", variables)
        patch.setattr(os, "sched_getaffinity", lambda _: range(8))
        patch.setattr(environment, "_CPU_QUOTA", Path("cpu.max"))
        environment.prepare_libraries()
        assert (environment.usable_cores(), variables.get("OMP_NUM_THREADS")) == (cores, threads)
