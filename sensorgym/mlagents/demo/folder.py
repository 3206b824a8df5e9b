"""Opens a folder of ``.demo`` files, to be read as one recording."""

import os

from sensorgym._base.text import printable
from sensorgym.mlagents.demo.file import DemoFile, NoRecordsError
from sensorgym.mlagents.wire.observations import ImageOrder

_UNITS_ADVICE = "Their actions may be in different units: keep them in separate folders."


def open_folder(
    path: str, image_order: ImageOrder, partial: bool
) -> tuple[list[DemoFile], list[str]]:
    """Open a folder's recordings, sorted by name. All must have the same sensors and actions.

    Returns:
        The files, and with ``partial``, an error message for each file that was left out because
        it cannot be opened, or was never closed and does not match the others.
    """
    # Skip hidden files: on some disks, macOS writes ._name.demo beside each recording.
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
        no_files = "expected a folder with .demo files that hold records, found none"
        raise ValueError(damage[0] if damage else f"{printable(path)}: {no_files}")
    joined: list[DemoFile] = []
    for file in sorted(files, key=lambda it: not it.count):  # Those that were never closed go last.
        try:
            if joined:
                _check_compatible(joined[0], file)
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
                    f"and those of {os.path.basename(new.label)} are not rescaled. {_UNITS_ADVICE}"
                )


def _check_compatible(first: DemoFile, file: DemoFile) -> None:
    if old := next((it for it in (first, file) if it.converted), None):
        raise ValueError(
            f"{old.label}: Unity converted it from an old format, whose episodes overlap, so "
            "it cannot be joined with other files. Read it by itself."
        )
    name = os.path.basename(first.label)
    if _describe_layout(file) != _describe_layout(first):
        raise ValueError(
            f"{file.label}: expected the sensors and actions of {name}, {_describe_layout(first)}, "
            f"found {_describe_layout(file)}"
        )
    expected, found = first.decoder.actions.space, file.decoder.actions.space
    if found != expected:
        raise ValueError(
            f"{file.label}: expected the range of actions of {name}, {expected}, found {found}. "
            + _UNITS_ADVICE
        )


def _describe_layout(file: DemoFile) -> str:
    specs = file.decoder.specs.items()
    sensors = ", ".join(f"{name!r} {spec.dtype} {spec.shape}" for name, spec in specs)
    return f"{sensors} and {file.decoder.actions}"
