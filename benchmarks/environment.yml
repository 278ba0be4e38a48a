# The peers, the oracles and their linters. For a GPU, put pytorch-gpu in place of pytorch-cpu.
# torch.compile also needs a C++ compiler on the PATH.
name: ssd-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytorch-cpu=2.13
  - rdkit=2026.09
  - numpy
  - safetensors
  - mypy=1.20
  - ruff=0.16
