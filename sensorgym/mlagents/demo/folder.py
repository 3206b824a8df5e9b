"""A folder of ``.demo`` files, which are read as one."""

import os

from sensorgym._base.text import printable
from sensorgym.mlagents.demo.file import DemoFile, NoRecordsError
from sensorgym.mlagents.wire.observations import ImageOrder


def open_folder(
    path: str, image_order: ImageOrder, partial: bool
) -> tuple[list[DemoFile], list[str]]:
    """The recordings in a folder by name, which must be of one agent.

    Returns:
        The files, and with ``partial``, the reason for each other one that cannot be opened.
    """
    # A hidden file is no recording: macOS leaves ._name.demo beside each on some disks.
    names = [n for n in sorted(os.listdir(path)) if n.lower().endswith(".demo") and n[0] != "."]
    files, damage = [], []
    for name in names:
        try:
            files.append(DemoFile(os.path.join(path, name), image_order))
        except NoRecordsError:
            continue  # Nothing is lost without it.
        except ValueError as error:
            damage.append(str(error))
    if not files:
        none = (
            f"{printable(path)}: expected a folder with .demo files that hold records, found none"
        )
        raise ValueError(damage[0] if damage else none)
    if damage and not partial:
        raise ValueError(f"{damage[0].rstrip('.')}. partial=True reads the folder's other files.")
    for file in files[1:]:
        _check_alike(files[0], file)
    return files, damage


def _check_alike(first: DemoFile, file: DemoFile) -> None:
    if old := next((it for it in (first, file) if it.converted), None):
        raise ValueError(
            f"{old.label}: Unity converted it from an old format, whose episodes overlap, so "
            "it cannot be joined with other files. Read it by itself."
        )
    name = os.path.basename(first.label)
    if _layout(file) != _layout(first):
        raise ValueError(
            f"{file.label}: expected the sensors and actions of {name}, {_layout(first)}, "
            f"found {_layout(file)}"
        )
    expected, found = first.decoder.actions.space, file.decoder.actions.space
    if found != expected:
        raise ValueError(
            f"{file.label}: expected the range of actions of {name}, {expected}, found {found}. "
            "Their actions may be in different units: keep them in separate folders. To add to "
            "recordings that hold no range, record with rescale=False."
        )


def _layout(file: DemoFile) -> str:
    specs = file.decoder.specs.items()
    sensors = ", ".join(f"{name!r} {spec.dtype} {spec.shape}" for name, spec in specs)
    return f"{sensors} and {file.decoder.actions}"
