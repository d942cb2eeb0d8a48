"""Has this question been asked already? Duplicate-question search, Arabic first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qindex.errors import QindexError
    from qindex.runtime.matcher import Comparison, Matcher
    from qindex.search.index import Index
    from qindex.search.results import IndexInfo, Match, QueryResult

__all__ = ["Comparison", "Index", "IndexInfo", "Match", "Matcher", "QindexError", "QueryResult"]

# Imported on first use, so that `qindex --help` does not wait for FAISS.
_MODULE_OF = {
    "Comparison": "runtime.matcher",
    "Index": "search.index",
    "IndexInfo": "search.results",
    "Match": "search.results",
    "Matcher": "runtime.matcher",
    "QindexError": "errors",
    "QueryResult": "search.results",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'qindex' has no attribute {name!r}")
    return getattr(import_module(f"qindex.{_MODULE_OF[name]}"), name)
