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
  - sensors.md
  - worlds.md
  - batches.md
  - scenes.md
  - training.md
  - tools.md
  - files.md
  - mlagents.md
  - unity-files.md
  - benchmarks.md
  - learning.md
  - limits.md
  - api.md
  - contributing.md
