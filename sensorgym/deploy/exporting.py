"""`export`: writes a trained agent as one file."""

import os
from collections.abc import Sequence
from typing import Any

from sensorgym._base.extras import needing
from sensorgym._base.onnx_sessions import import_runtime
from sensorgym._base.safe_writes import FilePath, replacing


def export(
    env: Any,
    policy: Any,
    path: FilePath,
    *,
    sensors: Sequence[str] | None = None,
    agent: Any = None,
    keep_delays: bool | Sequence[str] | None = None,
) -> None:
    """Write an agent as one ONNX file: measurements go in, and the env's action comes out.

    The file holds every modifier, with frozen statistics and no corruption, and then the
    deterministic policy. An `Agent` plays it, and so does any ONNX runtime. Before it is written,
    it runs beside the sensors and the policy on sample readings. The env is not stepped. This needs
    the extra ``export``.

    Args:
        env: An env of any kind that is wrapped in `SensorObservation`, or a `SensorSuite`.
        policy: A model of Stable-Baselines3 or sb3-contrib, or the path of its ``.zip``; a torch
            module; the path of an ONNX file; or None, for a file that gives the flat observation.
            A module or an ONNX policy takes a batch of observations as the wrapper gives them. Its
            first output is the action, or for discrete actions their scores.
        path: The file to write. If anything fails, a file that was there stays as it was.
        sensors: The names of the sensors that the policy reads, so that a critic's stay behind. By
            default it reads all.
        agent: The agent to export, where those of a PettingZoo env differ.
        keep_delays: Needed where a sensor has a ``delay`` of one step or more: False if that
            imitates a latency which the real sensor has, True to apply it, or the names of the
            sensors that keep theirs.

    Raises:
        ValueError: A modifier is not portable, a wrapper outside ours changes the observations,
            the policy does not fit the sensors, or the file would act differently.
    """
    is_file = isinstance(policy, str | os.PathLike) and os.path.exists(policy)
    if is_file and os.path.exists(path) and os.path.samefile(policy, path):
        raise ValueError(
            f"export: the file would replace the policy, {policy}. Choose another name."
        )
    with needing("one of onnx, ndonnx, onnxscript and onnxruntime", "export"):
        import_runtime()
        from sensorgym.deploy._export.building import build
    data = build(env, policy, sensors, agent, keep_delays)
    with replacing(path) as file:
        file.write(data)
