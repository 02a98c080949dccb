# scripts/docs builds this site.
site_name: margrave
site_description: Exact support vector machines on a CPU
strict: true
# The pages then also open from a folder, without a server.
use_directory_urls: false
hooks: [scripts/docs_pages.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, examples, python/margrave]

nav:
  - Home: index.md
  - Start:
      - install.md
      - python.md
      - rust.md
      - examples/index.md
  - Guides:
      - tables.md
      - quality.md
      - texts.md
      - large-tables.md
      - outliers.md
      - confidence.md
      - decisions.md
  - Reference:
      - command-line.md
      - validation.md
      - estimate.md
      - folds.md
      - mathematics.md
      - file-formats.md
      - model-files.md
      - performance.md
      - timings.md
  # The hook adds a page for each name in `margrave.__all__`.
  - Python API:
      - api/index.md
  - Project:
      - architecture.md
      - contributing.md
      - changelog.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.indexes]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            # It reads the sources and the stub, so the extension need not be built.
            allow_inspection: false
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
