"""Exports a ``.demo`` recording as a Minari dataset."""

import re
import shutil
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sensorgym._base.arrays import Array
from sensorgym._base.checks import naming
from sensorgym._base.extras import require
from sensorgym._base.safe_writes import FilePath
from sensorgym.mlagents.demo.demonstration import Episode
from sensorgym.mlagents.demo.reader import DemoReader
from sensorgym.mlagents.wire.masks import MASK
from sensorgym.mlagents.wire.observations import ImageOrder

_ID = re.compile(r"([-\w]{2,}/([-\w]+/)*)?[-\w]+-v\d+")
_GROUP_REWARD = "group_reward"


def export_minari(
    path: FilePath, dataset_id: str, *, partial: bool = False, image_order: ImageOrder = None
) -> Any:
    """Save a ``.demo`` file's episodes as a local Minari dataset, with lossless images.

    Observations are a Dict keyed by sensor. An episode that the recording ends in counts as
    truncated. The infos hold ``action_mask`` if any option was ever forbidden, and ``group_reward``
    if there was any. One episode is in memory at a time, and a failure leaves no dataset.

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
    action_space, infos = _scan(path, reader)
    folder = require("minari.storage", "minari").get_dataset_path(dataset_id)
    if folder.exists():
        raise FileExistsError(f"the Minari dataset {dataset_id!r} exists already, in {folder}")
    keys: dict[str, int] = {}
    for i, (name, spec) in enumerate(reader.specs.items()):
        key = re.sub(r"[/\0]|^\.$", "_", name)  # HDF5 would read these as a path.
        while key in keys:
            key += "_"
        if spec.size:
            keys[key] = i
    specs = list(reader.specs.values())
    try:
        with warnings.catch_warnings():  # Minari warns that no author or env is given.
            warnings.filterwarnings("ignore", ".*is (set to )?None", UserWarning)
            return minari.create_dataset_from_buffers(
                dataset_id,
                _episode_buffers(reader, keys, infos),
                observation_space=spaces.Dict({k: specs[i].to_space() for k, i in keys.items()}),
                action_space=action_space,
                description=f"The ML-Agents recording {reader.name!r} of {reader.behavior!r}.",
                data_format="hdf5",
                jpeg_encoding=False,
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _scan(path: FilePath, reader: DemoReader) -> tuple[spaces.Space[Any], set[str]]:
    """Read the file once, to find the action space and which keys of info are needed.

    The space of the continuous actions is unbounded if any action lies outside the declared bounds.
    """
    space: Any = reader.action_space
    mixed = isinstance(space, spaces.Dict)
    box, steps, in_bounds, infos = space["continuous"] if mixed else space, 0, True, set()
    for episode in reader.episodes():
        steps += len(episode)
        if isinstance(box, spaces.Box):
            actions = episode.actions["continuous"] if mixed else episode.actions
            in_bounds &= bool(((box.low <= actions) & (actions <= box.high)).all())
        if not episode.action_masks.all():
            infos.add(MASK)
        if episode.group_rewards.any():
            infos.add(_GROUP_REWARD)
    if not steps:
        with naming(path):
            raise ValueError("it holds no step to export")
    if not in_bounds:
        box = spaces.Box(-np.inf, np.inf, box.shape)
        space = spaces.Dict({**space.spaces, "continuous": box}) if mixed else box
    return space, infos


def _infos(episode: Episode) -> dict[str, Array]:
    """Infos with a row for each observation, the final one included, whose mask allows all."""
    return {
        MASK: np.pad(episode.action_masks, [(0, 1), (0, 0)], constant_values=True),
        _GROUP_REWARD: np.pad(episode.group_rewards, (1, 0)),
    }


def _episode_buffers(reader: DemoReader, keys: dict[str, int], infos: set[str]) -> Iterator[Any]:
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
            infos={key: rows for key, rows in _infos(episode).items() if key in infos},
        )
