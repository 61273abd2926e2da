site_name: weald
site_description: Fast tree ensembles, and an honest comparison of them on your table
strict: true
use_directory_urls: false  # so that site/index.html also works as a file

theme:
  name: material
  font: false  # the pages load nothing from the network
  palette: {primary: teal, accent: teal}
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [style.css]

hooks: [docs/mathml.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: {permalink: true, toc_depth: 2}
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true  # an estimator's parameters are written into its docstring at import
            extensions: [docs/plain_attributes.py]
            inherited_members: true
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_", "!_request$"]
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            show_bases: false
            show_source: false
            show_labels: false

nav:
  - Start:
      - index.md
      - installing.md
      - moving-over.md
      - command-line.md
      - glossary.md
  - Data:
      - inputs.md
      - tables.md
      - audit.md
  - Models:
      - comparing.md
      - report.md
      - boosting.md
      - trees.md
  - Other tasks:
      - counts.md
      - several-targets.md
      - ranking.md
      - survival.md
      - intervals.md
  - Using a model:
      - explanations.md
      - after.md
      - serving.md
      - onnx.md
      - clusters.md
  - Background:
      - limits.md
      - performance.md
      - defaults.md
      - methods.md
      - spam-study.md
      - model-file.md
  - Reference:
      - reference/functions.md
      - reference/classifiers.md
      - reference/regressors.md
      - reference/other-tasks.md
      - reference/losses.md
      - reference/plot.md
      - reference/dask.md
  - developing.md
