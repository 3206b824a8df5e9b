"""The time to serve one step, compared with the time that Unity's trainer takes to parse it.

To compare, set SENSORGYM_MLAGENTS_PYTHON to a Python that has Unity's ``mlagents``.
"""

import os
import subprocess
from collections.abc import Iterator

import gymnasium as gym

from benchmarks.harness import Row, duration, faster, race
from sensorgym.mlagents.player.behaviors import agent_slots
from sensorgym.mlagents.player.player import Player
from sensorgym.mlagents.wire.messages import messages
from sensorgym.sensors import CameraSensor
from sensorgym.wrappers.vector import SensorObservation

ROWS = 32
UNITY = """
import sys, time, timeit
from mlagents_envs.communicator_objects.unity_output_pb2 import UnityOutputProto
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto
data = sys.stdin.buffer.read()
first = UnityOutputProto.FromString(data)
(brain,) = first.rl_initialization_output.brain_parameters
rows = lambda output: output.rl_output.agentInfos[brain.brain_name].value
spec = behavior_spec_from_proto(brain, rows(first)[0])
read = lambda: steps_from_proto(rows(UnityOutputProto.FromString(data)), spec)
print(sorted(timeit.repeat(read, timer=time.process_time, number=5, repeat=25))[6] / 5)
"""


def row(what: str, sensors: object) -> Row:
    env = SensorObservation(gym.make_vec("sensorgym/FoodCollector-v0", ROWS), sensors)
    slots = agent_slots(env, None, None, png=True)
    player, rl_input = Player(env, slots), messages().UnityRLInput()
    first = player.answer(rl_input).SerializeToString()
    actions = rl_input.behaviors.add(name=slots[0].full_name).actions.rows
    for i in range(ROWS):
        actions.add(discrete_actions=[i % 4])
    (ours,) = race(lambda: player.answer(rl_input).SerializeToString())
    work = f"Serve a step of {ROWS} rows with {what}"
    if not (python := os.environ.get("SENSORGYM_MLAGENTS_PYTHON")):
        return Row(work, duration(ours), "mlagents is not installed", "not compared")
    peer = float(subprocess.check_output([python, "-I", "-c", UNITY], input=first))
    return faster(work, ours, "mlagents, to read the message", peer)


def rows() -> Iterator[Row]:
    yield row("rays", None)
    yield row("an 84 × 84 camera", [CameraSensor(20, width=84, height=84)])
