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
}
_BATCHES = {"FoodCollector": "food_collector_team:vector_env"}  # It takes agents=.

for _name, (_module, _limit) in _SCENES.items():
    _batch = _BATCHES.get(_name, f"{_module}:{_name}VectorEnv")
    gym.register(
        f"sensorgym/{_name}-v0",
        entry_point=f"sensorgym.envs.{_module}:{_name}Env",
        vector_entry_point=f"sensorgym.envs.{_batch}",
        max_episode_steps=_limit,
    )
