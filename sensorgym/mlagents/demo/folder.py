"""A folder of ``.demo`` files, which are read as one."""

import os

from sensorgym._base.text import printable
from sensorgym.mlagents.demo.file import DemoFile, NoRecordsError
from sensorgym.mlagents.wire.observations import ImageOrder

_APART = "Their actions may be in different units: keep them in separate folders."


def open_folder(
    path: str, image_order: ImageOrder, partial: bool
) -> tuple[list[DemoFile], list[str]]:
    """The recordings in a folder by name, which must be of one agent.

    Returns:
        The files, and with ``partial``, the reason for each other one: it cannot be opened, or
        it was never closed and does not go with the rest.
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
    joined: list[DemoFile] = []
    for file in sorted(files, key=lambda it: not it.count):  # Those that were never closed go last.
        try:
            if joined:
                _check_alike(joined[0], file)
                _check_units(joined, file)
            joined.append(file)
        except ValueError as error:
            if file.count:
                raise
            damage.append(str(error))
    if damage and not partial:
        raise ValueError(f"{damage[0].rstrip('.')}. partial=True reads the folder's other files.")
    kept = set(joined)
    return [file for file in files if file in kept], damage


def _check_units(others: list[DemoFile], file: DemoFile) -> None:
    for other in others if file.may_be_rescaled or file.is_unscaled else ():
        for old, new in (other, file), (file, other):
            if old.may_be_rescaled and new.is_unscaled:
                raise ValueError(
                    f"{old.label}: sensorgym 0.2.0 did not mark whether it rescaled the actions, "
                    f"and those of {os.path.basename(new.label)} are not rescaled. {_APART}"
                )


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
            + _APART
        )


def _layout(file: DemoFile) -> str:
    specs = file.decoder.specs.items()
    sensors = ", ".join(f"{name!r} {spec.dtype} {spec.shape}" for name, spec in specs)
    return f"{sensors} and {file.decoder.actions}"
