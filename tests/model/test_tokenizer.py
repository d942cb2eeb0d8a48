import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from qindex.model import tokenizer as own
from qindex.model.vocabulary import write_vocabulary
from qindex.text import fold


def refitted(file, folder):
    write_vocabulary(file, folder)
    return own.Tokenizer({each.name: each.read_bytes() for each in folder.iterdir()})


@pytest.fixture
def original(backbone):
    return Tokenizer.from_file(str(backbone / "tokenizer.json"))


@pytest.fixture
def vocabulary(backbone, tmp_path):
    return refitted(backbone / "tokenizer.json", tmp_path)


@pytest.mark.parametrize(
    "word", ["كيف", "ليل", "how", "café", "الwifi", "你", "🙂", "wifi🙂", "a你好b", "ليل" * 40]
)
def test_a_word_of_any_alphabet_is_cut_as_the_backbone_cuts_it(vocabulary, original, word):
    assert vocabulary.batch([[word]]).ids[0].tolist() == original.encode(word).ids


@pytest.mark.parametrize("word", ["الأرز", "طريقة"])
def test_a_folded_word_gets_the_token_of_its_proper_spelling(vocabulary, original, word):
    assert vocabulary.tokens(fold(word)) == [original.token_to_id(f"▁{word}")]


def test_a_wordpiece_tokenizer_is_kept_whole(tmp_path):
    pieces = {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "ال": 3, "##ارز": 4}
    tokenizer = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save("tokenizer.json")
    batch = refitted(tmp_path / "tokenizer.json", tmp_path).batch([["الارز"]])
    assert batch.ids.tolist() == [[1, 3, 4, 2]]
    assert batch.averaging.tolist() == [[[0, 0.5, 0.5, 0]]]
