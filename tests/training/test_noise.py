import numpy as np

from qindex.text import normalise, words_read
from qindex.training.noise import made_up, retyped, with_other_yeh
from tests import tiny

SENTENCE = words_read(normalise("لماذا لا يصل تحويل 2500 ريال الى حسابي"))


def draws(change, sentence=SENTENCE):
    rng = np.random.default_rng(0)
    return [" ".join(change(sentence, rng)) for _ in range(300)]


def test_retyping_makes_slips_run_ons_and_courtesies():
    typed = draws(retyped)
    for sign in ("تحوويل", "لايصل", "السلام عليكم", "شكرا"):
        assert any(sign in text for text in typed), sign


def test_retyping_spares_numbers_and_short_words():
    for text in draws(retyped, words_read("لا 2500 تحويل")):
        assert "لا 2500 " in text


def test_retyped_text_is_as_the_model_reads_it():
    assert all(text.split() == words_read(normalise(text)) for text in draws(retyped))


def test_only_a_final_yeh_is_swapped_and_seldom():
    typed = draws(with_other_yeh, ["الى", "بيتي"])
    assert set(typed) == {"الى بيتي", "الي بيتي", "الى بيتى"}
    assert typed.count("الى بيتي") > 240


def test_made_up_texts_are_new_and_keep_to_one_script_with_half_for_each():
    arabic = [normalise(question) for question in tiny.questions(50)]
    made = made_up(
        [*arabic, "how do i cook rice", "why is the sky blue"], 200, np.random.default_rng(0)
    )
    assert sum(map(str.isascii, made)) == 100
    assert len(set(made) - set(arabic)) > 100
    assert made_up(["too short"], 10, np.random.default_rng(0)) == []
