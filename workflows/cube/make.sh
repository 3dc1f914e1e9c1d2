#!/usr/bin/env bash
# Learns the tosses of a real cube, measures the model and exports a rollout. From the repository's root:
#   ./run bash workflows/cube/make.sh cube_tosses.npz
# The file holds the eight corners of each toss as toss_NNN/position and toss_NNN/velocity, in metres, with z up.
set -euo pipefail
out=out/cube

mote import "${1:?give the path of cube_tosses.npz}" -o $out/cube.h5 --force \
    --dt 1/148 --gravity 0,0,-9.81 --plane 0,0,1,0 --rigid --mass 0.37/8
mote train $out/cube.h5 -o $out/cube.safetensors --minutes 2 --threads 2 --force
mote evaluate $out/cube.safetensors $out/cube.h5 --report $out/report.html --force
mote rollout $out/cube.safetensors $out/cube.h5 -o $out/rollout.h5 --force
mote export $out/rollout.h5 -o $out/toss.pvd --truth $out/cube.h5 --force
