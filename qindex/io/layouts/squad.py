"""SQuAD 1.1 and 2.0, as published or a row for each question, as Hugging Face has them."""

from qindex.io.layouts.entry import Entry, Fields, Parts

NAME = "SQuAD"


def fits(record: Fields) -> bool:
    flat = record.fills("question", "context") and record.nests("answers")
    return flat or record.has("context", "qas") or record.child("paragraphs").nests("qas")


def read(record: Fields) -> Parts:
    for paragraph in list(record.children("paragraphs")) or [record]:
        for asked in paragraph.children("qas") if paragraph.has("qas") else [record]:
            answers = asked.child("answers").texts("text") or asked.texts("answers") or [""]
            yield Entry(
                asked.get("id"),
                asked.text("question"),
                answer="" if asked.flag("is_impossible") else answers[0],
                metadata={"title": record.get("title")},
            )
