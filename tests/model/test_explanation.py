import json
from pathlib import Path

import pytest

from qindex import Matcher, QindexError, explain
from qindex.odds import log_odds
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny

PLAIN, QUALIFIED = "كيف أطبخ الأرز؟", "كيف اطبخ الأرز بالزعفران والمكسرات"


@pytest.fixture(scope="module")
def matcher(model):
    return Matcher.load(model, device="cpu")


def test_attention_is_shared_among_the_words_read(matcher, paper_seeds):
    for each, words in (
        (matcher, ["كيف", "اطبخ", "الارز", "?"]),
        (Matcher.load(paper_seeds / "seed-1"), ["كيف", "أطبخ", "الأرز", "؟"]),
    ):
        found = explain(each, PLAIN)
        (question,) = found.questions
        assert (found.score, [word.word for word in question.words]) == (None, words)
        assert sum(word.attention for word in question.words) == pytest.approx(1, abs=1e-3)


def test_a_word_s_effect_is_what_the_score_loses_without_it(matcher):
    found, verdict = explain(matcher, PLAIN, QUALIFIED), matcher.compare(PLAIN, QUALIFIED)
    assert (found.score, found.duplicate) == (verdict.score, verdict.duplicate)
    effects = {word.word: word.effect for word in found.questions[1].words}
    shorter = matcher.compare(PLAIN, "كيف اطبخ الأرز والمكسرات").score
    expected = log_odds(verdict.score) - log_odds(shorter)
    assert effects["بالزعفران"] == pytest.approx(expected, abs=0.01)
    assert effects["بالزعفران"] < 0 == effects["?"] < effects["اطبخ"]


def test_a_question_s_only_word_has_no_effect_to_show(matcher):
    assert explain(matcher, "لماذا؟", PLAIN).questions[0].words[0].effect is None


@pytest.mark.parametrize("texts", [("؟",), (PLAIN, ""), ("", PLAIN)])
def test_an_empty_question_is_refused(matcher, texts):
    with pytest.raises(QindexError, match="empty"):
        explain(matcher, *texts)


def test_a_model_without_attention_explains_pairs_alone(pairs_file):
    train(DataFiles([pairs_file]), Path("svm"), tiny.task_recipe("speech-translation"))
    matcher = Matcher.load("svm")
    words = explain(matcher, PLAIN, QUALIFIED).questions[1].words
    assert {word.attention for word in words} == {None}
    assert any(word.effect for word in words)
    with pytest.raises(QindexError, match="Give two questions"):
        explain(matcher, PLAIN)


def test_the_command_shows_a_row_for_each_word(qindex, model):
    found = json.loads(qindex("explain", PLAIN, QUALIFIED, "--model", model, "--json").stdout)
    word = found["questions"][1]["words"][3]
    shown = qindex("explain", PLAIN, QUALIFIED, "--model", model).stdout.splitlines()
    row = [f"{word['attention']:.0%}", f"{word['effect']:+.1f}", "بالزعفران"]
    assert row in [line.split() for line in shown]
