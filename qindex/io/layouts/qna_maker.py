"""QnA Maker and its successor, custom question answering: JSON, or a row for each wording."""

from collections import defaultdict

from qindex.io.layouts.entry import Entry, Fields, Parts

NAME = "QnA Maker"


def fits(record: Fields) -> bool:
    if record.has("question"):
        return record.has("answer") and record.fills("qnaid")
    marked = record.has_any("source", "metadata", "context", "dialog")
    bare = record.values.keys() <= {"id", "questions", "answer"}
    return (marked or bare) and record.nests("questions") and record.fills("answer")


def read(record: Fields) -> Parts:
    answer, source = record.text("answer"), record.get("source")
    if record.has("qnaid"):  # a table's line breaks are escaped
        wordings, answer = [record.text("question")], answer.replace("\\n", "\n")
    else:
        wordings = record.texts("questions") or [""]
    values = defaultdict(list)
    for name, value in _metadata(record):
        values[name.strip()].append(value.strip())
    tags = {name: each if each[1:] else each[0] for name, each in values.items() if name}
    yield Entry(
        record.get("qnaid", "id"),
        answer=answer,
        url=source if source and source.startswith(("http://", "https://")) else None,
        wordings=wordings,
        metadata={"source": source, **tags},
    )


def _metadata(record: Fields) -> list[tuple[str, str]]:
    """A list of names and values, an object, or `name:value|name:value`."""
    if not record.nests("metadata"):
        pairs = (pair.partition(":") for pair in record.text("metadata").split("|"))
        return [(name, value) for name, _, value in pairs if value]
    if (tags := record.child("metadata")).has("name", "value"):
        return [(tag.text("name"), tag.text("value")) for tag in record.children("metadata")]
    return [(name, tags.text(name)) for name in tags.values]
