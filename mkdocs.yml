site_name: agedepth
site_description: Ages with honest uncertainty at every depth of a core or rock section
use_directory_urls: false # The built manual then opens from a disk, with no server.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            docstring_section_style: list
            members: false # The methods of settings and evidence are for the models to call.

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - Five-minute start: start.md
      - A lake core, to pollen ages: lake-core.md
      - A Cretaceous section, to a boundary age: cretaceous.md
      - Moving an old project: moving.md
      - Settings of other programs: coming-from.md
  - Input:
      - File formats: formats.md
      - Tables of dates: dates.md
      - Other evidence: evidence.md
      - Lead-210: lead210.md
      - The section: section.md
      - Calibration: calibration.md
      - Spectra: spectra.md
      - The command: command.md
      - Many cores: batch.md
      - Limits: limits.md
  - Results:
      - Working with a chronology: chronology.md
      - Figures: figures.md
      - The report: report.md
      - Exports: exports.md
  - Models:
      - The default model: auto.md
      - Cycles without layers: cycles.md
      - Bacon: bacon.md
      - Bchron: bchron.md
      - P_Sequence: psequence.md
      - OxCal scripts: oxcal.md
      - clam: clam.md
      - astroBayes: astrobayes.md
  - Checks:
      - Accuracy and speed: performance.md
      - Comparing models: compare.md
      - Testing against known ages: validation.md
      - Three varved lakes: trachsel-telford.md
      - Two cyclic sections: trayler.md
  - Code:
      - Python API: api.md
      - Architecture: architecture.md
      - Contributing: contributing.md
