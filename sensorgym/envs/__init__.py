"""Example scenes. Each is registered as ``sensorgym/<Name>-v0``, for one env or a native batch."""

import gymnasium as gym

# Each scene's name, with its module and its step limit.
_SCENES = {
    "FoodCollector": ("food_collector", 300),
    "Hallway": ("hallway", 30),
    "PushBlock": ("push_block", 200),
    "GridWorld": ("grid_world", 30),
    "Sorter": ("sorter", 50),
    "Racer": ("racer", 500),
    "Asteroids": ("asteroids", 200),
    "Soccer": ("soccer", 200),
    "Maze": ("maze", 50),
    "Platformer": ("platformer", 350),
}
# FoodCollector's batch is made by a function, because its class depends on ``agents=``.
_VECTOR_ENTRY_POINTS = {"FoodCollector": "food_collector_team:vector_env"}

for _name, (_module, _limit) in _SCENES.items():
    _vector = _VECTOR_ENTRY_POINTS.get(_name, f"{_module}:{_name}VectorEnv")
    gym.register(
        f"sensorgym/{_name}-v0",
        entry_point=f"sensorgym.envs.{_module}:{_name}Env",
        vector_entry_point=f"sensorgym.envs.{_vector}",
        max_episode_steps=_limit,
    )
