"""Export to Minari."""

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.extras import require
from sensorgym._base.safe_writes import FilePath
from sensorgym.mlagents.demo.reader import DemoReader
from sensorgym.mlagents.wire.observations import ImageOrder

_ID = re.compile(r"([-\w]{2,}/([-\w]+/)*)?[-\w]+-v\d+")


def export_minari(
    path: FilePath, dataset_id: str, *, partial: bool = False, image_order: ImageOrder = None
) -> Any:
    """Save a ``.demo`` file's episodes as a local Minari dataset, with lossless images.

    Observations are a Dict keyed by sensor. An episode that the recording ends in counts as
    truncated. One episode is in memory at a time, and a failure leaves no dataset.

    Args:
        path: The ``.demo`` file, or a folder of them.
        dataset_id: Such as ``"food/expert-v0"``. A dataset that exists is never replaced.
        partial: As for `read_demo`.
        image_order: As for `read_demo`.

    Returns:
        The ``minari.MinariDataset``. It lies under ``MINARI_DATASETS_PATH``, by default
        ``~/.minari/datasets``.
    """
    minari, _ = require("minari", "minari"), require("h5py", "minari")
    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise ValueError(
            "a Minari id must read name-v0 or namespace/name-v0, in letters, digits, '-' and "
            f"'_', found {dataset_id!r}"
        )
    reader = DemoReader(path, partial=partial, image_order=image_order)
    action_space = _checked_action_space(path, reader)
    folder = require("minari.storage", "minari").get_dataset_path(dataset_id)
    if folder.exists():
        raise FileExistsError(f"the Minari dataset {dataset_id!r} exists already, in {folder}")
    keys: dict[str, int] = {}
    for i, (name, spec) in enumerate(reader.specs.items()):
        key = re.sub(r"[/\0]|^\.$", "_", name)  # HDF5 takes these for a path.
        while key in keys:
            key += "_"
        if spec.size:
            keys[key] = i
    specs = list(reader.specs.values())
    try:
        with warnings.catch_warnings():  # They ask for an author and an env, which a file lacks.
            warnings.filterwarnings("ignore", ".*is (set to )?None", UserWarning)
            return minari.create_dataset_from_buffers(
                dataset_id,
                _buffers(reader, keys),
                observation_space=spaces.Dict({k: specs[i].to_space() for k, i in keys.items()}),
                action_space=action_space,
                description=f"The ML-Agents recording {reader.name!r} of {reader.behavior!r}.",
                data_format="hdf5",
                jpeg_encoding=False,
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _checked_action_space(path: FilePath, reader: DemoReader) -> spaces.Space[Any]:
    """Read the whole file once. Continuous actions are unbounded if one lies outside −1..1."""
    space: Any = reader.action_space
    mixed = isinstance(space, spaces.Dict)
    box, largest = space["continuous"] if mixed else space, None
    for episode in reader.episodes():
        actions = episode.actions["continuous"] if mixed else episode.actions
        largest = max(largest or 0, np.abs(actions).max(initial=0))
    if largest is None:
        raise ValueError(f"{os.fspath(path)}: it holds no step to export")
    if not isinstance(box, spaces.Box) or largest <= 1:
        return reader.action_space
    box = spaces.Box(-np.inf, np.inf, box.shape)
    return spaces.Dict({**space.spaces, "continuous": box}) if mixed else box


def _buffers(reader: DemoReader, keys: dict[str, int]) -> Iterator[Any]:
    buffer = require("minari.data_collector", "minari").EpisodeBuffer
    for episode in reader.episodes():
        last = np.arange(len(episode)) == len(episode) - 1
        yield buffer(
            observations={
                key: np.concatenate([episode.observations[i], episode.final_observation[i][None]])
                for key, i in keys.items()
            },
            actions=episode.actions,
            rewards=episode.rewards,
            terminations=last & episode.terminated,
            truncations=last & (not episode.terminated),
            infos={},
        )
