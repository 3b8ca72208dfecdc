site_name: multiview-bench
site_description: A label-blind benchmark for multiview clustering
site_dir: build/site
use_directory_urls: false
strict: true
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false

extra_css: [tables.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            members_order: source

nav:
  - index.md
  - Tutorials:
      - tutorials/first-comparison.md
      - tutorials/own-method.md
      - tutorials/outside-code.md
      - Cluster a cohort: tutorials/own-data.md
      - tutorials/single-cell.md
      - tutorials/catalogue.md
  - Comparing methods:
      - running.md
      - protocol.md
      - adding-a-method.md
      - tables.md
      - suites.md
      - robustness.md
      - sweeps.md
      - results.md
      - dask.md
  - Clustering your data:
      - own-data.md
      - data.md
      - images.md
      - single-cell.md
      - estimator.md
  - Methods:
      - methods.md
      - methods/concord.md
      - methods/msrl.md
      - methods/classical.md
      - methods/contrastive.md
      - methods/variational.md
      - methods/incomplete.md
      - methods/class-names.md
  - Reference:
      - reference.md
      - speed.md
      - commands.md
      - settings.md
      - api.md
      - development.md
