"""The model-written groups in data/, whose dev domains no model is trained on."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

GROUPS = Path(__file__).parent.parent / "data" / "groups"
MESSAGES = GROUPS.with_name("messages")


def dev_groups(domains: Collection[str] = ()) -> pd.DataFrame:
    """These domains, or all, in one table in which no two families have the same name."""
    names = sorted(domains or (file.stem for file in (GROUPS / "dev").glob("*.csv")))
    files = {name: pd.read_csv(GROUPS / "dev" / f"{name}.csv") for name in names}
    named = (rows.assign(family=name + rows.family.astype(str)) for name, rows in files.items())
    return pd.concat(named, ignore_index=True)
