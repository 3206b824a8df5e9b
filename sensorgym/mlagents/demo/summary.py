"""Summarises a recording as text."""

import os
from typing import Any

import numpy as np

from sensorgym._base.safe_writes import FilePath
from sensorgym._base.text import printable
from sensorgym.mlagents.demo.reader import DemoReader
from sensorgym.mlagents.wire.observations import ImageOrder
from sensorgym.sensors import ObservationSpec, ObservationType


def describe_demo(path: FilePath, *, partial: bool = False, image_order: ImageOrder = None) -> str:
    """A ``.demo`` file's records, episodes, rewards, actions and sensors, as text.

    It streams the file, or the folder of them, which may be of any size. The options are as for
    `read_demo`, but ``image_order`` is never needed: no figure depends on it.
    """
    reader = DemoReader(path, partial=partial, image_order=image_order or "hwc")
    ranges = [(np.inf, -np.inf)] * len(reader.specs)
    records = truncated = unfinished = 0
    total, returns = 0.0, []
    for batch in reader.batches():
        records += len(batch)
        truncated += (batch.dones & batch.truncations).sum()
        for reward, done in zip(batch.rewards.tolist(), batch.dones.tolist(), strict=True):
            total, unfinished = total + reward, unfinished + 1
            if done:
                returns.append(total)
                total, unfinished = 0.0, 0
        ranges = [
            (np.minimum(low, array.min()), np.maximum(high, array.max())) if array.size else (0, 0)
            for (low, high), array in zip(ranges, batch.observations, strict=True)
        ]
    episodes = f"{len(returns):,} finished" + (f" ({truncated:,} truncated)" if truncated else "")
    lines = [
        f"file:     {os.fspath(path)}",
        f"name:     {reader.name}",
        f"behavior: {reader.behavior}",
        f"records:  {records:,}",
        f"episodes: {episodes}" + (f", 1 unfinished with reward {total:.4g}" if unfinished else ""),
    ]
    if returns:
        mean, low, high = sum(returns) / len(returns), min(returns), max(returns)
        lines.append(f"reward:   mean {mean:.4g} a finished episode, from {low:.4g} to {high:.4g}")
    lines += [f"actions:  {reader.action_space}", "sensors:"]
    for (name, spec), seen in zip(reader.specs.items(), ranges, strict=True):
        lines.append(f"  {name}: {_describe_sensor(spec, *seen)}")
    if reader.damage:
        lines.append(f"damage:   {reader.damage}")
    return "\n".join(map(printable, lines))


def _describe_sensor(spec: ObservationSpec, low: Any, high: Any) -> str:
    parts = [f"shape {spec.shape}", "uint8 from PNG" if spec.dtype == np.uint8 else "float32"]
    parts.append(f"values {low:.4g} to {high:.4g}" if spec.size else "empty")
    if spec.observation_type == ObservationType.GOAL_SIGNAL:
        parts.append("goal signal")
    return ", ".join(parts)
