"""Progress bars."""

from typing import Any

from sensorgym._base.text import printable


def progress_bar(total: int, title: str, unit: str, shown: bool = True) -> Any:
    """A progress bar on stderr. It waits a moment, so that an early error stands alone."""
    from tqdm import tqdm

    return tqdm(total=total, desc=printable(title), unit=f" {unit}", delay=0.01, disable=not shown)
