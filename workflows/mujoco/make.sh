#!/usr/bin/env bash
# Learns draping cloth from MuJoCo. From the repository's root:
#   micromamba env create --prefix ~/mote-peers --file workflows/peers.yml
#   MUJOCO_PYTHON=~/mote-peers/bin/python ./run bash workflows/mujoco/make.sh
# What is already in out/mujoco is kept.
set -euo pipefail
here=$(dirname "$0")
out=out/mujoco
source "$here/../runs.sh"

solve() { "${MUJOCO_PYTHON:?name a Python that has mujoco}" "$here/drape.py" "$1" --scene "$2" --friction "$3"; }
solve_runs $out 40 friction 0.2 1

# The sheet's faces become its topology, and each run's obstacle.ply is sampled as a wall.
[ -e $out/data.h5 ] || mote import $out/runs -o $out/data.h5 \
    --dt 0.02 --gravity 0,0,-9.81 --mass 0.000225 --plane 0,0,1,0 --boundary obstacle.ply \
    --attributes $out/attributes.csv
mote check $out/data.h5
[ -e $out/model.safetensors ] ||
    mote train $out/data.h5 -o $out/model.safetensors --steps 800 --threads 1 --resume
mote evaluate $out/model.safetensors $out/data.h5 --threads 1 --report $out/report.html --force
