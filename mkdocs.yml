site_name: sensorgym
strict: true
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-agent.md
      - tutorials/pygame-game.md
      - tutorials/mujoco-robot.md
  - Guides:
      - guides/choosing.md
      - guides/values.md
      - guides/modifiers.md
      - guides/pygame.md
      - guides/physics.md
      - guides/robots.md
      - guides/new-game.md
      - guides/training.md
      - guides/batches.md
      - guides/teams.md
      - guides/saving.md
      - guides/inspecting.md
      - guides/troubleshooting.md
      - guides/shipping.md
      - guides/sim-to-real.md
      - guides/extending.md
      - guides/ml-agents.md
  - Recipes:
      - recipes/public-games.md
      - recipes/public-robots.md
      - recipes/more.md
  - Reference:
      - reference/api.md
      - reference/sensors.md
      - reference/modifiers.md
      - reference/sources.md
      - reference/spatial.md
      - reference/pygame.md
      - reference/physics.md
      - reference/mujoco.md
      - reference/scene.md
      - reference/example-scenes.md
      - reference/tasks.md
      - reference/wrappers.md
      - reference/vector.md
      - reference/pettingzoo.md
      - reference/devices.md
      - reference/training.md
      - reference/export.md
      - reference/statistics.md
      - reference/files.md
      - reference/commands.md
      - reference/inspector.md
      - reference/importance.md
      - reference/extending.md
      - reference/queries.md
      - reference/ml-agents.md
      - reference/unity-trainer.md
      - reference/unity-files.md
      - reference/limits.md
  - The project:
      - benchmarks.md
      - learning.md
      - contributing.md
