site_name: bunny-envs
site_description: Five hidden-information card games as fast PettingZoo environments
site_dir: build/site
use_directory_urls: false  # so that the pages also open straight from the disk
strict: true
hooks: [docs/hooks.py]
watch: [README.md]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # web fonts would come from another host
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra:
  # docs/hooks.py writes this. Without a script of this name, `offline` loads one from another host.
  polyfills: [assets/javascripts/iframe-worker.js]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search: {separator: '[\s\-.,:()="]+'}  # so that a dotted name is found by its last part
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [., .venv/links]  # where `make setup` links `training/` under its installed name
          options:
            filters: ["!^_", "!^[A-Z]$"]  # private names, and type variables
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            line_length: 80

nav:
  - Home: index.md
  - tutorial.md
  - paper.md
  - glossary.md
  - Guide:
      - environments.md
      - libraries.md
      - bridges.md
      - agents.md
      - training.md
      - gpu.md
      - evaluating.md
      - exact.md
      - datasets.md
      - playing.md
      - language-models.md
      - card-tables.md
  - Games:
      - games/badass_bunnies.md
      - games/dumb_bunny.md
      - games/evil_baby_orphanage.md
      - games/kill_the_hippies.md
      - games/rooneys_emporium.md
  - Results:
      - score.md
      - benchmark.md
      - performance.md
  - Extending:
      - adding-a-game.md
      - own-algorithm.md
      - checking.md
      - architecture.md
      - contributing.md
  - API reference:
      - Overview: reference/index.md
      - reference/environments.md
      - reference/states.md
      - reference/agents.md
      - reference/training.md
      - reference/arena.md
      - reference/score.md
      - reference/exact.md
      - reference/play.md
      - reference/bridges.md
      - reference/engine.md
      - reference/cards.md
      - reference/conformance.md
      - reference/errors.md
