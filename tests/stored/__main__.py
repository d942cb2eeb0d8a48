import json
import os
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from qindex import Index
from qindex.model.saved import MODEL_FORMAT, SavedModel
from qindex.stores.folder import DATABASE_FILE
from qindex.stores.session import INDEX_FORMAT
from qindex.training.dataset import DataFiles
from qindex.training.run import train
from tests import tiny
from tests.conftest import SAMPLE

QUESTIONS = ["كَيف أحضّر الأرز؟", "ما عاصمة المغرب", "كلمة مرور Wi-Fi ١٢٣"]

folder = Path(__file__).parent / f"format-{INDEX_FORMAT}-model-{MODEL_FORMAT}"
folder.mkdir()  # one that exists is never written again
tiny.write_backbone(folder / "backbone")
os.environ["QINDEX_BACKBONE"] = str(folder / "backbone")
with tempfile.TemporaryDirectory() as temporary:
    work = Path(temporary)
    pairs = tiny.write_csv(work / "pairs.csv", ["question1", "question2", "label"], tiny.pairs())
    train(DataFiles([pairs]), work / "tiny", tiny.recipe(folder / "backbone"), device="cpu")
    model = SavedModel.load(work / "tiny")
    replace(model, config=replace(model.config, backbone="tiny")).save(work / "tiny")
    with Index.build(SAMPLE, work, model=work / "tiny", device="cpu") as index:
        results = [asdict(result) for result in index.query_many(QUESTIONS, k=3)]
    shutil.copy(work / DATABASE_FILE, folder)
lines = "".join(json.dumps(result, ensure_ascii=False) + "\n" for result in results)
(folder / "results.jsonl").write_text(lines, encoding="utf-8")
