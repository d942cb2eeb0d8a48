"""The model-written groups in data/, whose dev domains no model is trained on."""

from pathlib import Path

import pandas as pd

GROUPS = Path(__file__).parent.parent / "data" / "groups"


def dev_groups() -> pd.DataFrame:
    """Every domain in one table, in which no two families have the same name."""
    files = {file.stem: pd.read_csv(file) for file in sorted((GROUPS / "dev").glob("*.csv"))}
    named = (rows.assign(family=name + rows.family.astype(str)) for name, rows in files.items())
    return pd.concat(named, ignore_index=True)
