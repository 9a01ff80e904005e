# The conda route:  conda env create -f environment.yml && conda activate bmem && bmem book
name: bmem
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  # The lock's versions. On Linux, pip's torch would bring several GB of CUDA libraries.
  - pytorch-cpu==2.13.0
  - numpy==2.4.6
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[lab]
