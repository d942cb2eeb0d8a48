import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from qindex.model.vocabulary import Vocabulary, write_vocabulary
from qindex.text import fold


@pytest.fixture
def original(backbone):
    return Tokenizer.from_file(str(backbone / "tokenizer.json"))


@pytest.fixture
def vocabulary(backbone, tmp_path):
    write_vocabulary(backbone / "tokenizer.json", tmp_path)
    return Vocabulary(tmp_path)


@pytest.mark.parametrize("word", ["كيف", "المغرب", "how", "2024", "café", "الwifi", "你"])
def test_a_word_of_any_alphabet_is_cut_as_the_backbone_cuts_it(vocabulary, original, word):
    framed = vocabulary.before + vocabulary.pieces(word) + vocabulary.after
    assert framed == original.encode(word).ids


@pytest.mark.parametrize("word", ["الأرز", "طريقة"])
def test_a_folded_word_gets_the_piece_of_its_proper_spelling(vocabulary, original, word):
    assert vocabulary.pieces(fold(word)) == [original.token_to_id(f"▁{word}")]


def test_a_wordpiece_tokenizer_is_kept_whole(tmp_path):
    pieces = {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "ال": 3, "##ارز": 4}
    tokenizer = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save("tokenizer.json")
    write_vocabulary(tmp_path / "tokenizer.json", tmp_path)
    vocabulary = Vocabulary(tmp_path)
    assert (vocabulary.before, vocabulary.pieces("الارز"), vocabulary.after) == ([1], [3, 4], [2])
