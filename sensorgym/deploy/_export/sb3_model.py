"""Takes the network out of a Stable-Baselines3 model, and checks how that was trained."""

import inspect
import os
from collections.abc import Mapping
from typing import Any

import torch
from stable_baselines3.common.save_util import load_from_zip_file

from sensorgym._base.descriptions import to_record
from sensorgym._base.layers import find_layer, layers
from sensorgym._base.safe_writes import FilePath
from sensorgym.core.json_form import json_form
from sensorgym.core.sensor_api import SensorAPI, suites_of
from sensorgym.deploy._export.plan import Plan
from sensorgym.deploy._export.wrapped_env import OWNER, check_outer_wrappers


def network_of(model: Any, env: Any, plan: Plan) -> Any:
    """The policy network of a model, once it is clear that it saw what the sensors give."""
    own_env = model.get_env()
    check_outer_wrappers(own_env)
    _check_training(vars(model), [*layers(env), *layers(own_env)], plan)
    wrapper = find_layer(own_env, SensorAPI)
    for name, stage in suites_of(wrapper)[0].outputs.items() if wrapper else ():
        sensors = stage.sensor, plan.outputs.get(name, stage).sensor
        if json_form(to_record(sensors[0])) != json_form(to_record(sensors[1])):
            raise ValueError(
                f"{OWNER}: the env must have the sensors of the model's own, {sensors[0]!r}, found "
                f"{sensors[1]!r}. If you mean to change them, export model.policy."
            )
    return model.policy


def load_network(path: FilePath, env: Any, plan: Plan) -> Any:
    """The policy network in a saved model, of whatever algorithm. Loading one can run its code."""
    data: Any
    data, weights, _ = load_from_zip_file(os.fspath(path), device="cpu")
    if not data or "policy_class" not in data or "policy" not in weights:
        raise ValueError(
            f"{OWNER}: {os.fspath(path)} must be a model of Stable-Baselines3. If torch saved it, "
            "load it, and pass the module."
        )
    _check_training(data, list(layers(env)), plan)
    kind, options = data["policy_class"], dict(data["policy_kwargs"])
    if data.get("use_sde"):
        options["use_sde"] = True
    if list(inspect.signature(kind).parameters)[2:3] != ["net_arch"]:  # All but ARS's have a rate.
        options["lr_schedule"] = lambda _: 0.0
    with torch.random.fork_rng(devices=[]):
        network = kind(data["observation_space"], data["action_space"], **options)
    network.load_state_dict(weights["policy"])
    return network


def _check_training(attributes: Mapping[str, Any], wrappers: list[Any], plan: Plan) -> None:
    # An on-policy model keeps an unnormalised observation only if it had a VecNormalize.
    had_one = "gae_lambda" in attributes and attributes.get("_last_original_obs") is not None
    if had_one and not any(type(layer).__name__ == "VecNormalize" for layer in wrappers):
        raise ValueError(
            f"{OWNER}: the model was trained inside a VecNormalize, which the file would lack. "
            "Train with .normalize() in its place. If it only normalised rewards, pass the env "
            "inside VecNormalize(norm_obs=False)."
        )
    plan.check_statistics(attributes["num_timesteps"] // attributes["n_envs"] // 2)
