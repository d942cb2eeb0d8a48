"""Speech Translation's preprocessing: no punctuation, no stop words, one spelling, and stems."""

import re
from functools import lru_cache

import snowballstemmer
import stopwordsiso
from naftawayh.wordtag import WordTagger

from qindex.text import AS_WRITTEN, fold

_STOP_WORDS = frozenset(map(fold, stopwordsiso.stopwords("ar")))
_TAGGER = WordTagger()


def _words(form: str) -> list[str]:
    return [word for word in AS_WRITTEN.words(form) if re.search(r"\w", fold(word))]


def stems(form: str) -> list[str]:
    return [_stem(word) for word in _words(form) if fold(word) not in _STOP_WORDS]


def tags(form: str) -> list[str]:
    """For each word, noun (n), verb (v), particle (t), or both n and v where it could be either."""
    return [tag.rstrip("123") for tag in _TAGGER.word_tagging(_words(form))]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return fold(snowballstemmer.stemmer("arabic").stemWord(word))
