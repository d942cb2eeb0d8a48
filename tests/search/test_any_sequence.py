"""Any sequence of changes leaves what its user meant, in each kind of store."""

import json
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from qindex import Index, QindexError
from tests import tiny

TEXTS = tiny.questions(118)
NAMED, NAMELESS, FILLER = TEXTS[:8], TEXTS[8:14], TEXTS[14:]
IDS = st.integers(1, 9).map(str)  # the very numbers that qindex makes up
CELLS = {"answer": st.sampled_from(["", "نعم", "لا"]), "topic": st.sampled_from(["", "أ", "ب"])}
WITH_ID = st.fixed_dictionaries({"id": IDS, "question": st.sampled_from(NAMED)}, optional=CELLS)
WITH_NO_ID = st.fixed_dictionaries({"question": st.sampled_from(NAMELESS)}, optional=CELLS)
ROWS = st.lists(
    WITH_ID | WITH_NO_ID, min_size=1, max_size=4, unique_by=lambda r: r.get("id", id(r))
)
BLANK = {"answer": "", "topic": ""}


@dataclass
class Meant:
    """The user knows only the ids that they gave."""

    named: dict = field(default_factory=dict)
    nameless: list = field(default_factory=list)
    verdicts: dict = field(default_factory=dict)

    def add(self, rows):
        earlier = list(self.nameless)
        for row in rows:
            if "id" in row:
                self.named[row["id"]] = self.named.get(row["id"], BLANK) | row
            elif not any(row.items() <= old.items() for old in earlier):
                self.nameless.append(BLANK | row)

    def remove(self, key):
        text = self.named.pop(key)["question"]
        if all(row["question"] != text for row in self.rows()):
            self.verdicts = {pair: same for pair, same in self.verdicts.items() if text not in pair}

    def rows(self):
        return [*self.named.values(), *self.nameless]


def as_files(rows, ending):
    """One of JSON Lines, or a CSV file for each row, with only the columns that it has."""
    if ending == "jsonl":
        Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return [Path("rows.jsonl")]
    return [tiny.write_csv(Path(f"{n}.csv"), row, [row.values()]) for n, row in enumerate(rows)]


@pytest.mark.parametrize("filler", [0, 104], ids=["exact", "lists"])
def test_an_index_holds_what_was_meant(model, place, small_limits, filler):
    class Machine(RuleBasedStateMachine):
        @initialize(rows=ROWS)
        def start(self, rows):
            self.meant, self.saved = Meant(), None
            self.meant.add(rows := rows + [{"question": text} for text in FILLER[:filler]])
            with Index.build(rows, "first", model=model, replace=True) as first:
                self.index = first.copy(place, replace=True)

        @rule(rows=ROWS, ending=st.sampled_from(["csv", "jsonl"]))
        def add_twice(self, rows, ending):
            before = len(self.meant.rows())
            self.meant.add(rows)
            assert (
                len(self.index.add(as_files(rows, ending)).added) == len(self.meant.rows()) - before
            )
            assert len(self.index.add(as_files(rows, ending)).unchanged) == len(rows)

        @precondition(lambda self: self.meant.named)
        @rule(data=st.data(), answer=CELLS["answer"])
        def update_with_no_question(self, data, answer):
            row = {"id": data.draw(st.sampled_from(sorted(self.meant.named))), "answer": answer}
            self.index.add([row])
            self.meant.add([row])

        @rule(text=st.sampled_from(NAMELESS))
        def add_by_hand(self, text):
            self.index.add_question(text)
            self.meant.nameless.append(BLANK | {"question": text})

        @precondition(lambda self: self.meant.named)
        @rule(data=st.data())
        def remove(self, data):
            key = data.draw(st.sampled_from(sorted(self.meant.named)))
            with pytest.raises(QindexError, match="nothing was removed"):
                self.index.remove([key, "unknown"])
            self.index.remove(key)
            self.meant.remove(key)

        @rule(
            pair=st.lists(st.sampled_from(NAMED + NAMELESS), min_size=2, max_size=2, unique=True),
            same=st.booleans(),
        )
        def judge(self, pair, same):
            self.index.set_verdict(*pair, same)
            self.meant.verdicts[frozenset(pair)] = same

        @rule(rows=ROWS)
        def rebuild(self, rows):
            Index.build(as_files(rows, "jsonl"), place, replace=True).close()
            self.meant = Meant(verdicts=self.meant.verdicts)
            self.meant.add(rows)

        @rule(rows=ROWS)
        def sync(self, rows):
            self.index.sync(as_files(rows, "jsonl"), force=True)
            self.meant = Meant()
            self.meant.add(rows)
            self.meant.verdicts = {frozenset(two): same for *two, same in self.index.verdicts()}

        @rule()
        def back_up(self):
            self.index.copy("backup", replace=True).close()
            self.saved = deepcopy(self.meant)

        @precondition(lambda self: self.saved)
        @rule()
        def restore(self):
            self.index.close()
            with Index.open("backup") as backup:
                self.index = backup.copy(place, replace=True)
            self.meant = deepcopy(self.saved)

        @invariant()
        def a_search_finds_every_row_once(self):
            ids = (id for m in self.index.query("أين", k=200) for id in (m.id, *m.copies))
            found = [
                (
                    m.id if m.question in NAMED else "",
                    m.question,
                    m.answer or "",
                    m.metadata.get("topic", ""),
                )
                for m in map(self.index.get, ids)
            ]
            meant = [
                (r.get("id", ""), r["question"], r["answer"], r["topic"]) for r in self.meant.rows()
            ]
            assert sorted(found) == sorted(meant)

        @invariant()
        def the_verdicts_and_the_model_stay(self):
            stored = {frozenset(pair): same for *pair, same in self.index.verdicts()}
            assert (stored, self.index.info().model) == (self.meant.verdicts, "tiny")

        def teardown(self):
            if hasattr(self, "index"):
                self.index.close()

    brief = settings(max_examples=2 if filler else 5, stateful_step_count=16)
    run_state_machine_as_test(Machine, settings=brief)
