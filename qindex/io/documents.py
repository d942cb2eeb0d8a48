"""XML, HTML and YAML, which are read only as some product's export."""

import json
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any

from qindex import limits
from qindex.errors import QindexError, some_names

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_RECORDS = ("row", "item")  # Stack Exchange's and WordPress's
_CONTROLS = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f]"
)  # XML forbids them, but WordPress writes them
_CONTENT = "{http://purl.org/rss/1.0/modules/content/}encoded"


def unknown_layout(source: str, kind: str, found: list[str]) -> QindexError:
    return QindexError(
        f"{source} is {kind} of no layout that qindex knows; it has: {some_names(found)}. "
        "Save its rows as CSV or XLSX, and name their columns with --column, --body-column "
        "and --answer-column."
    )


def xml_records(source: str, text: IO[str]) -> Iterator[dict[str, Any]]:
    """One at a time. A file that declares entities is refused, as they may expand without end."""
    from defusedxml import DefusedXmlException, ElementTree

    start = text.read(1000)
    text.seek(0)
    text.read(len(start) - len(start.lstrip()))  # a plugin's blank line is a fault in XML
    cleaned = SimpleNamespace(read=lambda size: _CONTROLS.sub(" ", text.read(size)))
    above: list[Element] = []
    inside = 0  # of a record
    try:
        for event, element in ElementTree.iterparse(cleaned, ("start", "end")):
            if event == "start":
                above.append(element)
                inside += element.tag in _RECORDS
                if len(above) > limits.JSON_DEPTH:
                    raise limits.past_limit(source, limits.JSON_DEPTH, "levels", "Flatten it")
                continue
            above.pop()
            inside -= element.tag in _RECORDS
            if above and not inside:
                if element.tag in _RECORDS:
                    yield _record(element)
                above[-1].remove(element)
    except DefusedXmlException as error:
        fix = "Remove its DOCTYPE"
        raise QindexError(f"{source} declares entities, which are not safe. {fix}.") from error
    except ElementTree.ParseError as error:
        raise QindexError(f"{source} is not valid XML ({error}). Export it again.") from error


def _record(element: "Element") -> dict[str, Any]:
    """Its attributes, and its children by their local names."""
    record: dict[str, Any] = {"category": [], **element.attrib}
    for child in element:
        if child.tag == "category":
            record["category"].append({**child.attrib, "text": child.text})
        else:
            name = "content:encoded" if child.tag == _CONTENT else child.tag.rpartition("}")[2]
            record[name] = child.text
    return record


def tags_in(start: str) -> list[str]:
    """Its elements and attributes, for a message."""
    return list(dict.fromkeys(map("".join, re.findall(r'(<\w[\w:.-]*)|\s(\w+)="', start[:20_000]))))


def linked_data(source: str, text: IO[str]) -> dict[str, Any]:
    """The JSON-LD of a page, as one graph."""
    from selectolax.lexbor import LexborHTMLParser

    if len(html := text.read(limits.PAGE_CHARACTERS + 1)) > limits.PAGE_CHARACTERS:
        raise limits.past_limit(source, limits.PAGE_CHARACTERS, "characters", "Save it as CSV")
    page, graph = LexborHTMLParser(html), []
    for script in page.css('script[type="application/ld+json"]'):
        if (
            "Question" in (code := script.text()) or "Answer" in code
        ):  # a fault in another is no harm
            try:
                found = json.loads(code, strict=False)
            except (ValueError, RecursionError) as error:
                fault = f"The JSON-LD of {source} is not valid JSON ({error})"
                raise QindexError(f"{fault}. Correct it.") from error
            graph += found if isinstance(found, list) else [found]
    link = page.css_first('link[rel="canonical"]')
    return {"url": link.attributes.get("href") if link else None, "@graph": graph}


def yaml_document(source: str, text: IO[str]) -> Any:
    """Strings, lists and dicts alone: no tag makes an object, and `no` stays a word."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(re.sub(r'in "[^"]*",', "at", str(error)).split())[:200]
        raise QindexError(f"{source} is not valid YAML ({cause}). Correct it.") from error
