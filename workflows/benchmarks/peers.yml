# The learned rival of the benchmark, kept apart from mote's own environment.
name: mote-rivals
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13=cpu*
  - pytorch_geometric
  - scipy
  - h5py
