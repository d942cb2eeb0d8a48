"""python data/join.py DATASETS FOLDER: write the training files that need public text."""

from pathlib import Path

import pandas as pd
import typer

HERE = Path(__file__).parent


def main(datasets: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pool = pd.read_csv(datasets / "pool/questions.csv").question
    pool.index += 1

    labels = pd.read_csv(HERE / "pool_labels.csv")
    pairs = labels.assign(question1=labels.row1.map(pool), question2=labels.row2.map(pool))
    pairs[["question1", "question2", "label"]].to_csv(folder / "pool_pairs.csv", index=False)

    written = pd.read_csv(HERE / "pool_rewordings.csv").rename(columns={"row": "family"})
    asked = written[["family"]].drop_duplicates()
    asked = asked.assign(group="a", question=asked.family.map(pool))
    pd.concat([asked, written]).to_csv(folder / "pool_groups.csv", index=False)

    twins = pd.read_csv(datasets / "english/tatoeba.csv")
    twins = twins.rename(columns={"question_ar": "question1", "question_en": "question2"})
    twins.assign(label=1).to_csv(folder / "english_pairs.csv", index=False)

    # For a model that has a teacher: each question in a family of its own, and so with no label.
    unlabelled = pool.to_frame().assign(family=pool.index, group="")
    unlabelled.to_csv(folder.with_name("unlabelled.csv"), index=False)


if __name__ == "__main__":
    typer.run(main)
