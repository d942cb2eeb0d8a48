"""Every example in the README and the manual runs, and none costs an index its questions."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks import servers
from qindex import Index
from qindex.io.pairs import read_labelled_pairs
from qindex.stores.store import store_at
from tests import tiny
from tests.conftest import ROOT, SAMPLE
from tests.stores.test_postgres import sql
from tests.test_docs import PAGES, read

PAIRS = ROOT / "data" / "sample_pairs.csv"
SERVER = "http://127.0.0.1:8000"
BLOCK_OR_SPAN = re.compile(
    r"```(\w*)\n(.*?)```|`(qindex [a-z]+ (?:[^-`][^`]*|[^`]*FILE))`", re.DOTALL
)


def commands_of(page):
    """Each as its words. A command in a sentence counts if it has an argument."""
    shell = (
        block if kind == "sh" else span for kind, block, span in BLOCK_OR_SPAN.findall(read(page))
    )
    lines = "\n".join(shell).replace("\\\n", " ").replace("$(cat token)", servers.TOKEN)
    return [words for line in lines.splitlines() if (words := shlex.split(line, comments=True))]


class Reader:
    """Types a page's commands, with small things of this test's for what they name."""

    def __init__(self, request, stack):
        self._fixture, self._stack, self._url = request.getfixturevalue, stack, None
        self._environment = self._fixture("monkeypatch")
        self._environment.setenv("QINDEX_TOKEN", servers.TOKEN)

    def type(self, words):
        while words and (words[0] == "export" or re.match(r"[A-Z_]+=", words[0])):
            name, _, value = words.pop(0).partition("=")
            if value:
                self._environment.setenv(name, self._local(value))
        program, *arguments = [self._local(os.path.expandvars(word)) for word in words or [""]]
        if program == "make":  # these two are not run, since they install things
            assert re.search(f"^{arguments[0]}:", read("Makefile"), re.MULTILINE)
        elif program == "pip":
            for extra in re.findall(r"[\[,](\w+)(?=[],])", " ".join(arguments)):
                assert f"\n{extra} = [" in read("pyproject.toml")
        elif program == "curl":
            self._curl(arguments)
        elif program:
            assert program == "qindex"
            self._qindex(arguments)

    def _local(self, word):
        if re.match(r"postgres\w*://", word):
            return f"{self._fixture('postgres').url}?index=docs"
        if word.startswith("/srv/"):
            return f"indexes/{Path(word).name}"
        stand_ins = {"NAME": "faq", "FILE": "corpus.csv", "0.0.0.0": "127.0.0.1"}
        return str(self._fixture("model")) if word == "DIR" else stand_ins.get(word, word)

    def _curl(self, arguments):
        urls = [word for word in arguments if "://" in word and not word.startswith("{")]
        assert urls and all(url.startswith(f"{SERVER}/") for url in urls)
        arguments = [word.replace(SERVER, self._url) for word in arguments]
        subprocess.run(["curl", "--fail", "--silent", "--noproxy", "*", *arguments], check=True)

    def _qindex(self, arguments):
        command = arguments[0]
        if command == "serve":
            self._stack.close()
            self._url = self._serve(arguments)
            return
        if command == "train":
            arguments = self._brief(arguments)
        for before, word in pairwise(arguments):
            if (
                re.fullmatch(r"\w+\.(csv|xlsx)", word)
                and not re.search("--out|--kept", before)
                and before != "export"
            ):
                self._provide(Path(word))
        if command == "build" and not {"--index", "--replace"} & set(arguments):
            shutil.rmtree("indexes/default", ignore_errors=True)  # it is a reader's first
        before = {folder.name: ids_in(folder) for folder in Path("indexes").iterdir()}
        assert self._fixture("cli")(*arguments).stdout
        if command != "remove" and not (command == "build" and "--replace" in arguments):
            for name, ids in before.items():
                assert ids <= ids_in(Path("indexes", name)), f"{arguments} took rows from {name}"

    def _serve(self, arguments):
        if "--port" in arguments:
            del arguments[arguments.index("--port") : arguments.index("--port") + 2]
        server = self._stack.enter_context(servers.running("-m", "qindex", *arguments))
        assert server.client.get("/health").status_code == 200
        return server.url

    def _brief(self, arguments):
        """One epoch of a tiny network."""
        if "--epochs" in arguments:
            del arguments[arguments.index("--epochs") : arguments.index("--epochs") + 2]
        if "--from" in arguments:
            arguments[arguments.index("--from") + 1] = self._fixture("model")
        else:
            arguments += ["--backbone", self._fixture("backbone")]
        return [*map(str, arguments), "--epochs", "1"]

    def _provide(self, file):
        if not file.exists() and file.suffix == ".xlsx":
            Index.open("faq").export(file)
        elif not file.exists():
            shutil.copy(
                PAIRS if re.search("pair|label|test|dev|verdict", file.stem) else SAMPLE, file
            )


def ids_in(folder):
    with closing(store_at(folder)) as store, store.reading() as session:
        return {row.id for row in session.all_rows()}


@pytest.fixture
def samples():
    Path("data/groups/train").mkdir(parents=True)
    for file in (SAMPLE, PAIRS, SAMPLE.with_name("sample_posts.csv")):
        shutil.copy(file, "data")
    groups = [(text.format(dish), n) for n, dish in enumerate(tiny.DISHES) for text in tiny.HOW]
    tiny.write_csv(Path("data/groups/train/dishes.csv"), ["question", "group"], groups)
    Path("indexes").mkdir()


@pytest.mark.parametrize(
    "page", [*filter(commands_of, [*PAGES, ROOT / "CHANGELOG.md"])], ids=lambda page: page.stem
)
def test_the_commands_run(page, samples, request):
    commands = commands_of(page)
    Index.build(SAMPLE, model="fast").close()
    if not any(words[1:2] == ["build"] and "faq" in words for words in commands):
        with Index.build([{"id": "a", "question": "أين طلبي؟"}], "faq", model="fast") as faq:
            for first, second, duplicate in [*read_labelled_pairs(PAIRS), *tiny.pairs()]:
                faq.set_verdict(first, second, duplicate)
    with ExitStack() as stack:
        reader = Reader(request, stack)
        for words in commands:
            reader.type(words)
    for kind, block, _ in BLOCK_OR_SPAN.findall(read(page)):
        if kind == "sql":
            sql(request.getfixturevalue("postgres"), block.replace("qindex.", "qindex_docs."))


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in read(p)], ids=lambda p: p.stem)
def test_the_python_runs(page, samples, capsys):
    for kind, block, _ in BLOCK_OR_SPAN.findall(read(page)):
        if kind == "python":
            exec(block, {})
            assert capsys.readouterr().out
