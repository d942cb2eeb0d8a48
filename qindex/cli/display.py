"""Results as a terminal shows them.

Scores, verdicts and ids go on lines of their own. Users' text is alone on its line, so the
bidirectional algorithm cannot move a number or a label into the middle of an Arabic sentence.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

from qindex.json_line import json_line
from qindex.markup import is_html, plain_text
from qindex.text import normalise

if TYPE_CHECKING:
    from qindex import Calibration, Changes, Comparison, Explanation, Group, Match, QueryResult
    from qindex.search.calibration import Estimate
    from qindex.search.dedup import Member
    from qindex.search.overlap import Overlap

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FIRST_STRONG_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
_LEFT_TO_RIGHT_MARK = "\u200e"
_SHARES = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "calibration_error": "calibration error",
    "f1_before": "F1 before",
    "precision_before": "precision before",
    "recall_before": "recall before",
    "hit_at_1": "hit@1",
    "recall_at_20": "recall@20",
    "min": "min F1",
    "max": "max F1",
    "average": "average F1",
    "vote": "vote F1",
}


def print_json(result: Any, **more: object) -> None:
    """A dataclass or a dict."""
    fields = result if isinstance(result, dict) else asdict(result)
    print(json_line(more | fields))


def print_outcome(fields: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        print_json(fields)
    else:
        print(escape_controls(text))


def escape_controls(text: str) -> str:
    """Spell out control codes, which could otherwise move the cursor or retitle the window."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def print_text(text: str, indent: int = 0) -> None:
    for line in re.split(r"\r\n|\r|\n", text):
        shown = escape_controls(line)
        if sys.stdout.isatty():  # lets the line take its own direction; a file gets plain text
            shown = f"{_FIRST_STRONG_ISOLATE}{shown}{_END_ISOLATE}"
        print(" " * indent + shown)


def print_result(result: "QueryResult") -> None:
    print_text(result.query)
    if not result.matches:
        print("No row to match it with." if normalise(result.query) else "No question in this row.")
    else:
        answer = "asked already." if result.duplicate else "not asked yet. The nearest questions:"
        print(f"Probably {answer}" if result[0].doubtful else answer[0].upper() + answer[1:])
    for rank, match in enumerate(result, start=1):
        copies = f"  copies {', '.join(match.copies)}" if match.copies else ""
        print(f"\n{rank:>2}. {_verdict(match)}  id {escape_controls(match.id + copies)}")
        print_text(match.question, indent=4)
        if match.url:
            print_text(match.url, indent=4)
        if match.matched != match.question:
            print("    Found by:")
            print_text(match.matched, indent=4)
        if match.answer:
            print("    Answer:")
            print_text(plain_text(match.answer) if is_html(match.answer) else match.answer, 4)


def print_group(group: "Group") -> None:
    for row in group.members:
        head = "keep" if row.id == group.keep else f"score {row.score:.2f}{_remark(row)}"
        tie = f"  as id {row.duplicate_of}" * (row.duplicate_of not in (None, group.keep))
        print(escape_controls(f"{head} id {row.id}{tie}"))
        print_text(row.question, indent=4)
        if row.url:
            print_text(row.url, indent=4)
    print()


def print_overlap(row: "Overlap") -> None:
    print("id", escape_controls(row.id))
    print_text(row.question, indent=4)
    for match in row.matches:
        print(f"score {match.score:.2f}{_remark(match)} other id {escape_controls(match.id)}")
        print_text(match.question, indent=4)
    print()


def print_changes(made: "Changes") -> None:
    kinds = {"added": made.added, "updated": made.updated, "removed": made.removed}
    kinds["left unchanged"] = made.unchanged
    parts = [
        f"{kind} {f'id {ids[0]}' if len(ids) == 1 else counted(len(ids), 'question')}"
        for kind, ids in kinds.items()
        if ids
    ]
    summary = escape_controls("; ".join(parts)) or "nothing changed"
    print(f"{summary[0].upper()}{summary[1:]}.")


def print_plan(plan: "Changes") -> None:
    kinds = {"add": plan.added, "update": plan.updated, "remove": plan.removed}
    for verb, ids in kinds.items():
        for row_id in ids:
            print(f"{verb:<6}  id {escape_controls(row_id)}")
    counts = ", ".join(f"{verb} {len(ids):,}" for verb, ids in kinds.items())
    print(f"A sync would {counts} and leave {len(plan.unchanged):,} unchanged.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_comparison(comparison: "Comparison") -> None:
    print(_verdict(comparison))
    print_text(comparison.question1, indent=4)
    print_text(comparison.question2, indent=4)


def print_explanation(explanation: "Explanation") -> None:
    if explanation.score is not None:
        print(_verdict(explanation))
        print("A word with an effect above 0 speaks for a duplicate, and below 0 against.\n")
    for place, question in enumerate(explanation.questions):
        if place:
            print()
        print_text(question.question)
        print("attention  effect  word" if explanation.score is not None else "attention  word")
        for word in question.words:
            cells = [("" if word.attention is None else f"{word.attention:.0%}").rjust(9)]
            if explanation.score is not None:
                cells.append(("" if word.effect is None else f"{word.effect:+.1f}").rjust(6))
            # Without a first letter of its own direction, a terminal may turn the row around.
            print(_LEFT_TO_RIGHT_MARK * sys.stdout.isatty(), end="")
            print(*cells, "", sep="  ", end="")
            print_text(word.word)


def print_calibration(found: "Calibration") -> None:
    def expected(share: "Estimate") -> str:
        return f"{share.expected:.0%}, and likely from {share.low:.0%} to {share.high:.0%}"

    print_fields(
        {
            "pairs": found.pairs,
            "threshold": f"{found.threshold:g}, now stored; it was {found.previous_threshold:g}",
            "precision": expected(found.precision),
            "recall": expected(found.recall),
        }
    )


def _verdict(scored: "Match | Comparison | Explanation") -> str:
    verdict = "duplicate" if scored.duplicate else "different"
    return f"{verdict}{_remark(scored)}  score {scored.score:.2f}"


def _remark(scored: "Match | Member | Comparison | Explanation") -> str:
    return " (reviewed)" if scored.reviewed else " (doubtful)" if scored.doubtful else ""


def print_fields(fields: dict[str, object]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        print(f"{name:<{width}}  {escape_controls(str(value))}")


def print_measures(reports: Iterable[tuple[dict[str, str], Any]], as_json: bool) -> None:
    """Each report is a heading and its measures. A person gets the shares in percent."""
    for place, (heading, measures) in enumerate(reports):
        if as_json:
            print_json(measures, **heading)
            continue
        if place:
            print()
        fields = {
            _SHARES.get(name, name): f"{100 * value:.1f}" if name in _SHARES else value
            for name, value in asdict(measures).items()
        }
        print_fields({**heading, **fields})


def print_rows(rows: Sequence[Any], as_json: bool) -> None:
    """Dataclasses of a name and some counts, as a table."""
    if as_json:
        for row in rows:
            print_json(row)
        return
    lines = [[name.replace("_", " ") for name in asdict(rows[0])]]
    lines += [[name, *(f"{count:,}" for count in counts)] for name, *counts in map(astuple, rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *counts in lines:
        print(name.ljust(first), *map(str.rjust, counts, widths), sep="  ")
