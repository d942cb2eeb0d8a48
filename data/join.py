"""python data/join.py DATASETS FOLDER: write the training and dev files that need public text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.feature_extraction.text import TfidfVectorizer

from qindex.text import normalise

HERE = Path(__file__).parent
PAIR = ["question1", "question2", "label"]
# Of each large set that people made, so many rows: their pairs are easy, or long.
PEOPLE = {"massive_twins": 2500, "mkqa_twins": 1500, "meqsum": 300, "paws": 1500}
# The columns of helpdesk/train_groups.csv.
HELPDESK_GROUPS = {
    **dict.fromkeys(["question", "light", "heavy", "dialect"], "a"),
    **{"not_question": "b", "not_heavy": "c", "not_dialect": "d"},
}


def main(datasets: Path, folder: Path) -> None:
    pool = pd.read_csv(datasets / "pool/questions.csv").question
    pool.index += 1
    files = {
        "train/pool_pairs": pool_pairs(pool),
        "train/pool_groups": pool_groups(pool),
        "train/helpdesk": helpdesk(datasets),
        "train/people": pd.concat(people(datasets))[PAIR],
        "train/wrapped": pd.DataFrame(wrapped(900), columns=["family", "group", "question"]),
        "dev/desk": with_strangers(desk_pairs().sample(1000, random_state=1), 500),
        "dev/patients": pd.read_csv(datasets / "people/mqp_dev.csv").head(300),
        "replay": replay(350),
        "unseen": unseen(datasets),
        "unlabelled": unlabelled(datasets),
    }
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rows.to_csv(folder / f"{name}.csv", index=False)


def pool_pairs(pool: "pd.Series[str]") -> pd.DataFrame:
    labels = pd.read_csv(HERE / "pool_labels.csv")
    return labels.assign(question1=labels.row1.map(pool), question2=labels.row2.map(pool))[PAIR]


def pool_groups(pool: "pd.Series[str]") -> pd.DataFrame:
    rows = pd.read_csv(HERE / "pool_rewordings.csv").rename(columns={"row": "family"})
    asked = rows[["family"]].drop_duplicates()
    return pd.concat([asked.assign(group="a", question=asked.family.map(pool)), rows])


def helpdesk(datasets: Path) -> pd.DataFrame:
    rows = pd.read_csv(datasets / "helpdesk/train_groups.csv").stack().reset_index()
    rows.columns = pd.Index(["family", "group", "question"])
    return rows.assign(group=rows.group.map(HELPDESK_GROUPS))


def people(datasets: Path) -> Iterator[pd.DataFrame]:
    twins = pd.read_csv(datasets / "english/tatoeba.csv")
    yield twins.rename(columns={"question_ar": "question1", "question_en": "question2"}).assign(
        label=1
    )
    for name, count in PEOPLE.items():
        rows = pd.read_csv(datasets / f"people/{name}.csv")
        rows = rows.rename(columns={"standard": "question1", "twin": "question2"})
        shorter = rows.loc[rows.question2.str.len().nsmallest(2 * count).index]
        chosen = (shorter if name in ("meqsum", "paws") else rows).sample(count, random_state=1)
        yield chosen if "label" in chosen else chosen.assign(label=1)


def unlabelled(datasets: Path) -> pd.DataFrame:
    """For a model that has a teacher: each question in a family of its own, so with no label."""
    names = ["pool/questions", "banking/train", "english/tatoeba", *(f"people/{n}" for n in PEOPLE)]
    tables = (pd.read_csv(datasets / f"{name}.csv") for name in names)
    cells = (table.filter(regex="^(question|standard|twin)").to_numpy().ravel() for table in tables)
    texts = pd.Series(np.concatenate(list(cells)))
    tested = pd.read_csv(datasets / "banking/test.csv").question.map(normalise)
    questions = texts[~texts.map(normalise).isin(tested)].unique()
    return pd.DataFrame({"question": questions, "family": range(len(questions)), "group": ""})


def unseen(datasets: Path) -> pd.DataFrame:
    """Measured questions, as pairs for --exclude: a writer may hit on one of them by chance."""
    names = ["helpdesk/faq", "helpdesk/queries", "people/hint3_dev"]
    columns = [pd.read_csv(datasets / f"{name}.csv").question for name in names]
    for name in ("palestinian", "english"):
        columns += [*pd.read_csv(datasets / f"twins/{name}_dev.csv")[["standard", "twin"]].T.values]
    questions = [question for column in columns for question in column]
    return pd.DataFrame({"question1": questions, "question2": questions})


def replay(count: int) -> pd.DataFrame:
    """Some written families, so that a model which is adapted does not forget them."""
    rows = written("train")
    rows = rows.assign(family=rows.file + rows.family.astype(str))[["family", "group", "question"]]
    return rows[rows.family.isin(rows.family.drop_duplicates().sample(count, random_state=1))]


def desk_pairs() -> pd.DataFrame:
    """Each question of the dev domains beside the first of its family, as a help desk meets it."""
    rows = written("dev")
    entries = rows.groupby(["file", "family"]).question.transform("first")
    pairs = rows.assign(question1=entries, question2=rows.question, label=(rows.group == "a") * 1)
    return pairs[pairs.question1 != pairs.question2][PAIR]


def with_strangers(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    """A search also meets other families' entries. Each of these is the one spelt most alike."""
    entries, asked = pairs.question1.unique(), pairs.head(count)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)).fit(entries)
    alike = (letters.transform(asked.question2) @ letters.transform(entries).T).toarray()
    alike[asked.question1.to_numpy()[:, None] == np.asarray(entries)] = -1
    return pd.concat([pairs, asked.assign(question1=entries[alike.argmax(axis=1)], label=0)])


def written(part: str) -> pd.DataFrame:
    files = sorted((HERE / "groups" / part).glob("*.csv"))
    parts = (pd.read_csv(file).assign(file=file.name) for file in files)
    return pd.concat(parts, ignore_index=True)


def wrapped(count: int) -> Iterator[tuple[int, str, str]]:
    """Families of three inside the same template text: two duplicates, and another question."""
    rng, wrappers = np.random.default_rng(1), pd.read_csv(HERE / "wrappers.csv")
    rows = written("train")
    rows = rows[(rows.variety != "chatty") & (rows.question.str.len() < 60)]
    families = [
        each for _, each in rows.groupby(["file", "family"]) if (each.group == "a").sum() > 1
    ]
    for number, place in enumerate(rng.choice(len(families), count, replace=False)):
        family = families[place]
        one, mate = family[family.group == "a"].sample(2, random_state=rng).itertuples()
        others = family[family.group != "a"]
        other = others if len(others) and rng.random() < 0.5 else rows
        language = "english" if one.variety == "english" else "arabic"
        chosen = wrappers[wrappers.language == language].sample(
            int(rng.integers(1, 3)), random_state=rng
        )
        before, after = (
            " ".join(chosen.text[chosen.place == side]) for side in ("before", "after")
        )
        yield number, "a", f"{before} {one.question} {after}".strip()
        yield (
            number,
            "b",
            f"{before} {other.question.sample(random_state=rng).item()} {after}".strip(),
        )
        bare = rng.choice([str(one.question), str(mate.question)])
        yield (
            number,
            "a",
            bare if rng.random() < 0.6 else f"{before} {mate.question} {after}".strip(),
        )


if __name__ == "__main__":
    typer.run(main)
