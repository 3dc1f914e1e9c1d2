#!/usr/bin/env bash
# Makes a shipped model and measures it on new scenes. From the repository's root:
#   ./run bash workflows/make.sh sand && cp out/sand/sand.safetensors data/models/
# What is already in out/NAME is kept, so a stopped run goes on where it was.
set -euo pipefail
full=${1:?name a model: sand, water, water-fast, paste, paste-fast, elastic, cloth or alanine}
name=${full%-fast}
recipe=workflows/$name
settings=workflows/${full/-//}
out=out/$name
first=$out/first${full#"$name"}.safetensors
model=$out/$full.safetensors

data=()
generate() {
    data+=("$out/$1")
    [ -e "$out/$1" ] || mote generate -o "$out/$1" "${@:2}"
}

first_stage() {
    generate train.h5 "$recipe/scene.toml" --seed 0
    # The standard scenes end before much has settled, so rest is learned from these.
    case $name in
        sand | paste) generate rest.h5 "$recipe/scene.toml" --seed 3 --count 50 --skip 120 --frames 20 --split train ;;
        water)
            generate still.h5 "$recipe/still.toml" --seed 3 --split train
            generate rest.h5 "$recipe/scene.toml" --seed 3 --count 30 --skip 250 --frames 40 --split train
            ;;
    esac
    mote train "${data[@]}" -o "$1" --config "$settings/train.toml" --resume
}

# Large scenes cost too much to learn everything from, so they come last, among others that keep what was learned.
second_stage() {
    [ -e "$first" ] || first_stage "$first"
    data=()
    [ "$full" = water ] || generate train.h5 "$recipe/scene.toml" --seed 0
    generate large.h5 "$recipe/large.toml" --seed 4
    case $name in
        sand)
            generate more.h5 "$recipe/scene.toml" --seed 4 --count 120 --split train
            generate more_rest.h5 "$recipe/scene.toml" --seed 5 --count 16 --skip 120 --frames 20 --split train
            ;;
        water)
            generate more.h5 "$recipe/scene.toml" --seed 4 --count 80 --frames 100 --split train
            generate more_still.h5 "$recipe/still.toml" --seed 5 --count 20 --split train
            generate more_rest.h5 "$recipe/scene.toml" --seed 5 --count 14 --skip 250 --frames 40 --split train
            ;;
    esac
    mote train "${data[@]}" -o "$1" --config "$settings/tune.toml" --init-from "$first" --resume
}

if [ ! -e "$model" ]; then
    if [ -e "$settings/tune.toml" ]; then second_stage "$model"; else first_stage "$model"; fi
fi

# Water and molecules are chaotic, so their paths are compared over the first 30 steps.
horizon=()
case $name in water | alanine) horizon=(--frames 31) ;; esac
generate new.h5 "$recipe/scene.toml" --seed 1 --count 60 --split test "${horizon[@]}"
mote evaluate "$model" "$out/new.h5" --no-project
mote evaluate "$model" "$out/new.h5" --report "$out/report.html" --force
