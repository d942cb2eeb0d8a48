"""Tiny pretrained parts, each in the format of the real thing."""

import io
import json

import sentencepiece
import torch
import transformers

from qindex.nsurl.elmo import import_elmo
from qindex.text import as_written
from tests import tiny

QUESTIONS = list(dict.fromkeys(as_written(text) for pair in tiny.pairs() for text in pair[:2]))
ENGLISH = {"كيف اطبخ الأرز ؟": "how to cook rice ?", "كم سعر السمك ؟": "price of fish ?"}


def write_elmo(folder, projection=512, seed=0):
    """As in the published models, config.json has a path on the machine that trained it."""
    config = {
        "encoder": {
            "name": "elmo", "projection_dim": projection, "dim": 8, "n_layers": 2,
            "cell_clip": 3, "proj_clip": 3,
        },
        "token_embedder": {
            "name": "cnn", "activation": "relu", "filters": [[1, 8], [3, 8]], "n_highway": 1,
            "word_dim": 8, "char_dim": 4, "max_characters_per_token": 20,
        },
        "dropout": 0.1,
    }  # fmt: skip
    special = ["<oov>", "<pad>", "<bos>", "<eos>"]
    words = [*special, *sorted(set(" ".join(QUESTIONS).split()))]
    letters = [*special, "<bow>", "<eow>", *sorted(set("".join(words[4:])))]
    folder.mkdir(exist_ok=True)
    torch.manual_seed(seed)
    library, layers = import_elmo(), []
    for name, tokens, size in (("word", words, 8), ("char", letters, 4)):
        lines = "".join(f"{token}\t{number}\n" for number, token in enumerate(tokens))
        (folder / f"{name}.dic").write_text(lines, encoding="utf-8")
        numbers = {token: number for number, token in enumerate(tokens)}
        layers.append(library.modules.embedding_layer.EmbeddingLayer(size, numbers))
    model = library.frontend.Model(config, *layers)
    torch.save(model.token_embedder.state_dict(), folder / "token_embedder.pkl")
    torch.save(model.encoder.state_dict(), folder / "encoder.pkl")
    (folder / "tiny.json").write_text(json.dumps(config))
    (folder / "config.json").write_text(json.dumps({"config_path": "/elsewhere/tiny.json"}))
    return folder


def write_translator(folder):
    """A Marian model, like opus-mt-ar-en, that has learnt the sentences of ENGLISH."""
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*QUESTIONS, *ENGLISH.values()]),
        model_writer=pieces,
        model_type="word",
        vocab_size=30,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (folder / "pieces.spm").write_bytes(pieces.getvalue())
    words = sorted({f"▁{w}" for text in (*QUESTIONS, *ENGLISH.values()) for w in text.split()})
    vocabulary = {piece: n for n, piece in enumerate(["</s>", "<unk>", "<pad>", *words])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    files = [str(folder / name) for name in ("pieces.spm", "pieces.spm", "vocab.json")]
    tokenizer = transformers.MarianTokenizer(*files)

    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = transformers.MarianConfig(
        vocab_size=len(vocabulary),
        d_model=32,
        max_position_embeddings=128,
        pad_token_id=2,
        decoder_start_token_id=2,
        dropout=0.0,
        init_std=0.2,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    torch.manual_seed(0)
    model = transformers.MarianMTModel(config)
    batch = tokenizer(
        list(ENGLISH), text_target=list(ENGLISH.values()), padding=True, return_tensors="pt"
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
