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
}

for _name, (_module, _limit) in _SCENES.items():
    gym.register(
        f"sensorgym/{_name}-v0",
        entry_point=f"sensorgym.envs.{_module}:{_name}Env",
        vector_entry_point=f"sensorgym.envs.{_module}:{_name}VectorEnv",
        max_episode_steps=_limit,
    )
