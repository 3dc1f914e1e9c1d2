#!/usr/bin/env bash
# Makes the shipped sand model and measures it on new scenes. From the repository's root:
#   ./run bash workflows/sand/make.sh && cp out/sand/sand.safetensors data/models/
set -euo pipefail
out=out/sand

[ -e $out/train.h5 ] || mote generate workflows/sand/scene.toml -o $out/train.h5 --seed 0
[ -e $out/sand.safetensors ] ||
    mote train $out/train.h5 -o $out/sand.safetensors --config workflows/sand/train.toml --threads 2 --resume
[ -e $out/new.h5 ] || mote generate workflows/sand/scene.toml -o $out/new.h5 --seed 1 --count 60 --split test
mote evaluate $out/sand.safetensors $out/new.h5 --report $out/report.html --force
