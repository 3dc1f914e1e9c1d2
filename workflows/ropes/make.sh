#!/usr/bin/env bash
# Learns a real rope from its markers, with no settings, and measures it. From the repository's root:
#   ./run bash workflows/ropes/make.sh rope1.npz [options of mote train]
# The file holds each clip as train_NAME/position or eval_NAME/position: in metres with z up, at 100 Hz. The first two
# markers and the last two are held.
set -euo pipefail
clips=${1:?give the path of the clips}
out=out/ropes/$(basename "$clips" .npz)

mote import "$clips" -o "$out/data.h5" --force --dt 0.01 --gravity 0,0,-9.81 --chain --held=0,1,-2,-1
mote train "$out/data.h5" -o "$out/model.safetensors" --force "${@:2}"
mote evaluate "$out/model.safetensors" "$out/data.h5" --report "$out/report.html" --force
mote rollout "$out/model.safetensors" "$out/data.h5" --split test -o "$out/rollout.h5" --force
python "$(dirname "$0")/measure.py" "$out/rollout.h5" "$out/data.h5"
