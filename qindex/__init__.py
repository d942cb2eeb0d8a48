"""Has this question been asked already? Duplicate-question search, Arabic first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qindex.environment import prepare_libraries

if TYPE_CHECKING:
    from qindex.errors import QindexError
    from qindex.model.explanation import Explanation, explain
    from qindex.model.matcher import Comparison, Matcher
    from qindex.search.calibration import Calibration
    from qindex.search.changes import Changes
    from qindex.search.cleaning import Duplicates, dedup
    from qindex.search.dedup import Group
    from qindex.search.index import Index, IndexInfo
    from qindex.search.overlap import Overlap
    from qindex.search.queries import Post
    from qindex.search.results import Match, QueryResult

__all__ = [
    "Calibration",
    "Changes",
    "Comparison",
    "Duplicates",
    "Explanation",
    "Group",
    "Index",
    "IndexInfo",
    "Match",
    "Matcher",
    "Overlap",
    "Post",
    "QindexError",
    "QueryResult",
    "dedup",
    "explain",
]

# Imported on first use, so that `qindex --help` does not wait for FAISS.
_MODULE_OF = {
    "Calibration": "search.calibration",
    "Changes": "search.changes",
    "Comparison": "model.matcher",
    "Duplicates": "search.cleaning",
    "Explanation": "model.explanation",
    "Group": "search.dedup",
    "Index": "search.index",
    "IndexInfo": "search.index",
    "Match": "search.results",
    "Matcher": "model.matcher",
    "Overlap": "search.overlap",
    "Post": "search.queries",
    "QindexError": "errors",
    "QueryResult": "search.results",
    "dedup": "search.cleaning",
    "explain": "model.explanation",
}

prepare_libraries()


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'qindex' has no attribute {name!r}")
    return getattr(import_module(f"qindex.{_MODULE_OF[name]}"), name)
