"""Rasa's training data and domain: an entry for each intent."""

import re
from itertools import pairwise

from qindex.io.layouts.entry import Entry, Fields, Parts, Reply

NAME = "Rasa"

# [text](entity), [text]{"entity": ...}, or [text][{...}, {...}]
_ANNOTATION = re.compile(r"\[([^][]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^][]+\}\s*\])")


def fits(record: Fields) -> bool:
    responds = any(name.startswith("utter_") for name in record.child("responses").values)
    taught = record.child("nlu").has("examples") or record.nests("rasa_nlu_data")
    return taught or responds or record.child("rules", "stories").has("steps")


def read(record: Fields) -> Parts:
    for item in record.children("nlu"):
        if intent := item.text("intent"):  # the others are synonyms, patterns and look-up tables
            yield Entry(intent, wordings=_examples(item))
    for example in record.child("rasa_nlu_data").children("common_examples"):
        yield Entry(example.get("intent"), wordings=[example.text("text")])
    for rule in record.children("rules"):
        for step, following in pairwise(rule.children("steps")):
            if step.text("intent") and following.text("action").startswith("utter_"):
                yield Entry(step.get("intent"), accepted=following.get("action"))
    for name in (responses := record.child("responses")).names:
        for text in responses.texts(name.lower(), "text") or ():
            yield Reply(name, name.removeprefix("utter_"), text)


def _examples(item: Fields) -> list[str]:
    """A block of lines that start with a dash, or a list of texts with metadata."""
    lines = map(str.strip, item.text("examples").splitlines())
    block = [line[1:] for line in lines if line.startswith("-")]
    examples = item.texts("examples", "text") or [] if item.nests("examples") else block
    return [_ANNOTATION.sub(r"\1", example).strip() for example in examples]
