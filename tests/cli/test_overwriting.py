"""What every command that writes a file does about one that is there."""

import stat
from pathlib import Path

import pytest

from qindex import Index
from qindex.files import replacing
from tests.conftest import ROOT, SAMPLE

PAIRS = ROOT / "data" / "sample_pairs.csv"
WRITERS = {
    "export": (["export", "out/a.csv"], "a.csv"),
    "dedup": (["dedup", "--out", "out/b.html", "--out", "out/a.csv"], "a.csv"),
    "kept": (["dedup", SAMPLE, "--model", "fast", "--kept", "out/a.csv"], "a.csv"),
    "embed": (["embed", SAMPLE, "--model", "fast", "--out", "out/a.npy"], "a.npy"),
    "predict": (["predict", PAIRS, "--model", "fast", "--out", "out/a.csv"], "a.csv"),
    "augment": (["augment", PAIRS, "--out", "out/a.csv"], "a.csv"),
    "plot": (["plot", PAIRS, "--out", "out"], "lengths.png"),
}


@pytest.mark.parametrize(("command", "name"), WRITERS.values(), ids=WRITERS)
def test_a_file_is_overwritten_only_on_request_and_keeps_its_mode_and_link(cli, command, name):
    Index.build(["أين هو؟"], model="fast").close()
    real, link = Path("real").absolute(), Path("out", name)
    real.write_bytes(b"mine")
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)

    assert "Add --replace" in cli(*command, status=1).stderr
    assert (real.read_bytes(), list(link.parent.iterdir())) == (b"mine", [link])

    cli(*command, "--replace")
    assert len(real.read_bytes()) > len(b"mine")
    assert (link.readlink(), stat.S_IMODE(real.stat().st_mode)) == (real, 0o640)


@pytest.mark.parametrize("command", ["predict", "augment"])
def test_an_input_is_never_overwritten(cli, command):
    Path("pairs.csv").write_bytes(PAIRS.read_bytes())
    Path("link.csv").symlink_to("pairs.csv")
    done = cli(command, "pairs.csv", "--out", "link.csv", "--replace", status=1)
    assert "is the input" in done.stderr
    assert Path("pairs.csv").read_bytes() == PAIRS.read_bytes()


def test_the_draft_of_a_private_file_is_private_and_a_failure_leaves_the_file():
    target = Path("س" * 120)  # a name as long as a file system takes
    target.write_text("old")
    target.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
        raise KeyboardInterrupt
    assert [file.read_text() for file in Path().iterdir()] == ["old"]
