"""How to get an extra. qindex is not on PyPI, where its bare name may be a stranger's."""

import json
import shlex
import sys
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement

_NEWEST_PYTHON = {"gensim": (3, 13)}  # as pyproject.toml marks it


def how_to_get(module: str, extra: str) -> str:
    library = module.partition(".")[0]
    if (newest := _NEWEST_PYTHON.get(library)) and sys.version_info[:2] > newest:
        return (
            f"This needs {library}, which runs on no Python later than {newest[0]}.{newest[1]}. "
            f"Install qindex on that one, with the extra '{extra}'."
        )
    command = shlex.join(_install_command(extra))
    return f"This needs {library}, which comes with the extra '{extra}'. Run: {command}"


def _install_command(extra: str) -> list[str]:
    pip = [sys.executable, "-m", "pip", "install"]
    installed = next(iter(distributions(name="qindex")), None)
    if installed is None:  # it is run as cli.py, in a checkout
        return [*pip, "--editable", f"{Path(__file__).parents[1]}[{extra}]"]
    if (installed.read_text("INSTALLER") or "").strip() == "uv":  # its environments have no pip
        pip = ["uv", "pip", "install", "--python", sys.executable]
    return pip + (_from_same_source(installed, extra) or _libraries(installed, extra))


def _from_same_source(installed: Distribution, extra: str) -> list[str] | None:
    """By direct_url.json (PEP 610). None if the source is gone, or its URL may hold a secret."""
    if not (recorded := installed.read_text("direct_url.json")):
        return None
    origin = json.loads(recorded)
    url, parts = origin["url"], urlsplit(origin["url"])
    if parts.query or parts.netloc.rpartition("@")[0] not in ("", "git"):
        return None
    path = Path(url2pathname(parts.path), origin.get("subdirectory", ""))
    if parts.scheme == "file" and not path.exists():
        return None

    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif parts.scheme == "file":
        editable = origin.get("dir_info", {}).get("editable", False)
        return ["--editable"] * editable + [f"{path}[{extra}]"]
    else:
        return None  # a download link may hold a token anywhere
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return [f"qindex[{extra}] @ {url}{inside}"]


def _libraries(installed: Distribution, extra: str) -> list[str]:
    return [
        f"{each.name}{each.specifier}"
        for each in map(Requirement, installed.requires or ())
        if each.marker and each.marker.evaluate({"extra": extra})
    ]
