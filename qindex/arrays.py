"""Names for the shapes of data that pass between modules."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Sentence: TypeAlias = Sequence[str]  # a question as a list of words
TextPair: TypeAlias = tuple[str, str]
