#!/usr/bin/env bash
# Learns a solid that yields from CalculiX (Debian's calculix-ccx). From the repository's root:
#   ./run bash workflows/calculix/make.sh
# What is already in out/calculix is kept.
set -euo pipefail
here=$(dirname "$0")
out=out/calculix
source "$here/../runs.sh"

solve() { python "$here/impact.py" "$1" --scene "$2" --yield-stress "$3"; }
solve_runs $out 50 yield_stress 8000 30000

[ -e $out/data.h5 ] || mote import $out/runs -o $out/data.h5 --split 60/10/30 \
    --dt 0.005 --gravity 0,0,-9.81 --spacing 0.02 --attributes $out/attributes.csv
[ -e $out/model.safetensors ] ||
    mote train $out/data.h5 -o $out/model.safetensors --steps 2500 --threads 1 --resume
mote evaluate $out/model.safetensors $out/data.h5 --threads 1 --report $out/report.html --force
