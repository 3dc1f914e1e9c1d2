#!/usr/bin/env bash
# Makes a shipped model and measures it on new scenes. From the repository's root:
#   ./run bash workflows/make.sh sand && cp out/sand/sand.safetensors data/models/
# What is already in out/NAME is kept, so a stopped run goes on where it was.
set -euo pipefail
full=${1:?name a model: sand, water, water-fast, paste, paste-fast, elastic, cloth or alanine}
name=${full%-fast}
recipe=workflows/$name
out=out/$name
model=$out/$full.safetensors

data=()
generate() {
    data+=("$out/$1")
    [ -e "$out/$1" ] || mote generate -o "$out/$1" "${@:2}"
}

training_data() {
    case $name in
        water) generate train.h5 "$recipe/scene.toml" --seed 0 --count 400 --frames 60 ;;
        *) generate train.h5 "$recipe/scene.toml" --seed 0 ;;
    esac
    [ ! -e "$recipe/wide.toml" ] || generate wide.h5 "$recipe/wide.toml" --seed 2
    # The standard scenes end before much has settled, so rest is learned from later frames.
    case $name in
        sand)
            generate rest.h5 "$recipe/scene.toml" --seed 3 --count 50 --skip 90 --frames 30 --split train
            generate large.h5 "$recipe/large.toml" --seed 4
            ;;
        paste) generate rest.h5 "$recipe/scene.toml" --seed 3 --count 50 --skip 100 --frames 30 --split train ;;
        water)
            generate still.h5 "$recipe/still.toml" --seed 3 --split train
            generate rest.h5 "$recipe/scene.toml" --seed 3 --count 40 --skip 120 --frames 80 --split train
            generate large.h5 "$recipe/large.toml" --seed 4 --count 40
            ;;
    esac
}

if [ ! -e "$model" ]; then
    training_data
    first=$out/first.safetensors
    [ -e "$first" ] || mote train "${data[@]}" -o "$first" --config "$recipe/train.toml" --resume
    # A second stage, and a fast model, tune the same network on larger tokens.
    settings=$recipe/tune.toml
    [ "$full" = "$name" ] || settings=$recipe/fast/train.toml
    if [ "$name" = water ]; then  # which is hard enough that the wide scenes must be fewer now
        data=("$out/train.h5")
        generate some_wide.h5 "$recipe/wide.toml" --seed 2 --count 70 --split train
        data+=("$out/still.h5" "$out/rest.h5")
    fi
    if [ -e "$settings" ]; then
        mote train "${data[@]}" -o "$model" --config "$settings" --init-from "$first" --resume
    else
        cp "$first" "$model"
    fi
fi

# Water and molecules are chaotic, so their paths are compared over the first 30 steps.
horizon=()
test_seed=1
[ ! -e "$recipe/wide.toml" ] || test_seed=3018
case $name in water | alanine) horizon=(--frames 31) ;; esac
generate new.h5 "$recipe/scene.toml" --seed "$test_seed" --count 60 --split test "${horizon[@]}"
mote evaluate "$model" "$out/new.h5" --no-project
mote evaluate "$model" "$out/new.h5" --report "$out/report.html" --force
