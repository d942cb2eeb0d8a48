"""A command that refuses the arguments which typer would drop, or take for something else."""

import glob
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperOption


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._checked(ctx, iter(args))))

    def _checked(self, ctx: Any, words: Iterator[str]) -> Iterator[str]:
        options = [each for each in self.params if isinstance(each, TyperOption)]
        by_flag = {flag: option for option in options for flag in option.opts}
        hints = get_type_hints(self.callback)
        lists = {name for name, hint in hints.items() if hint in (list[Path], list[Path] | None)}
        takes_files = bool(lists - {option.name for option in options})
        seen, after_file = set(), ""
        for word in words:
            if word == "--":
                yield from (word, *words)
            elif word == "-" or not word.startswith("-"):
                if after_file:
                    ctx.fail(
                        f"{after_file} takes one file, and {word} follows it. Repeat {after_file} "
                        "for each of its files, and put any other argument before it."
                    )
                yield from _expanded(word) if takes_files else [word]
            else:
                yield word
                flag = word.partition("=")[0] if word.startswith("--") else word[:2]
                option, after_file = by_flag.get(flag), ""
                if option in seen:
                    ctx.fail(f"{flag} is given more than once. Keep one.")
                if option and not option.multiple:
                    seen.add(option)
                if option and not option.is_flag and word == flag:
                    after_file = flag if option.name in lists else ""
                    yield from islice(words, 1)


def _expanded(word: str) -> list[str]:
    """Windows' shells leave * to the program. Typer would expand the ? of a question too."""
    if "*" not in word or os.path.lexists(word):
        return [word]
    return sorted(glob.glob(word)) or [word]  # noqa: PTH207 - the pattern may be absolute
