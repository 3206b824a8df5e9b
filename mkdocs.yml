site_name: sensorgym
strict: true
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: pictures/
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_members_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
nav:
  - index.md
  - Sensors:
      - sensors.md
      - spatial.md
      - modifiers.md
      - recipes.md
  - Your own game:
      - worlds.md
      - games.md
      - public-games.md
      - physics.md
      - edges.md
      - scenes.md
  - Robots:
      - robots.md
      - public-robots.md
      - sim-to-real.md
  - Batches and teams:
      - batches.md
      - devices.md
      - pettingzoo.md
      - teams.md
  - Training and deploying:
      - training.md
      - tools.md
      - importance.md
      - files.md
      - shipping.md
      - deploying.md
  - Extending:
      - extending.md
  - ML-Agents:
      - mlagents.md
      - unity-trainer.md
      - unity-files.md
  - Reference:
      - api.md
      - limits.md
      - benchmarks.md
      - learning.md
      - contributing.md
