site_name: friedmann
site_description: Write a cosmological model in Python, name the data, and get the checked table of your paper.
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
hooks: [scripts/mkdocs_hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, src]

theme:
  name: material
  font: false  # it would come from Google
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.integrate]
extra_css: [style.css]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {warnings: false}
            docstring_section_style: list
            heading_level: 2
            line_length: 100
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - which-data.md
  - State a model:
      - Your own: models.md
      - catalogue.md
      - equations.md
      - reconstruction.md
      - dark-sector.md
      - Dark matter and neutrinos: species.md
      - gravity.md
      - thermal-history.md
      - inflation.md
      - distances.md
  - Choose data:
      - The catalogue: data.md
      - cmb.md
      - Shear and P(k): structure.md
      - Lenses, sirens, candles: candles.md
      - tables.md
      - likelihoods.md
  - Fit and check:
      - methods.md
      - checks.md
      - neural.md
      - spectra.md
      - clusters.md
  - Compare:
      - grid.md
      - comparing.md
      - Forecasts and mocks: forecasts.md
  - Publish:
      - Tables and citations: publishing.md
      - figures.md
      - ecosystem.md
  - Look up:
      - Command reference: commands.md
      - api.md
      - reference.md
      - formats.md
      - benchmarks.md
      - changelog.md
  - Two papers:
      - paramann.md
      - finite-temperature.md
      - Surrogates: networks.md
  - Inside:
      - architecture.md
      - Samplers and networks: inside/samplers.md
      - Likelihoods: inside/likelihoods.md
      - The solver: inside/solver.md
      - The emulator: inside/emulator.md
      - contributing.md
