"""Text that a spreadsheet would run as a formula, made harmless in a CSV file and back again."""

import re

# A cell that already starts with apostrophes gets one more, so that the change can be undone.
_RISKY = re.compile(r"'*\s*[=+\-@]")


def guard(cell: str) -> str:
    return f"'{cell}" if _RISKY.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
