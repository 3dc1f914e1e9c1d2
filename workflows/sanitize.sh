#!/usr/bin/env bash
# Runs the tests on a build with the address and undefined-behaviour sanitizers, in build-sanitize/.
#   ./run workflows/sanitize.sh [CTEST ARG...]
# What links LibTorch is left out, and so is the window. Where a test needs them, it gets the ordinary programs.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build-sanitize
jobs=${MOTE_JOBS:-$(nproc)}
ordinary=$(dirname "$(command -v mote-torch)")

flags="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-sanitize=vptr"
flags+=" -D_GLIBCXX_ASSERTIONS -w"
cmake -S "$root" -B "$build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$flags" \
    -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DMOTE_TESTED_PYTHON="$ordinary/../python" >&2
cmake --build "$build" --target without_torch --parallel "$jobs" >&2
ln -sf "$ordinary"/mote-{torch,window,python} "$build/bin"

# The libraries are not instrumented, and some keep memory until the program ends. Python loads the plugin long after
# its own start, too late for the sanitizer, so it gets the ordinary one; `mote md` runs the instrumented one.
export ASAN_OPTIONS=detect_leaks=0:detect_container_overflow=0:verify_asan_link_order=0:exitcode=99
ASAN_OPTIONS+=:quarantine_size_mb=32:malloc_context_size=4  # some tests bound the memory of a process
export UBSAN_OPTIONS=print_stacktrace=1:exitcode=99
# The long tests of the shipped models' accuracy would take hours, and reach no other code.
left_out='^(shipped\.|training\.[a-z]+$|tasks\.[a-z]+$|plugins\.|tasks\.control\.window|tools\.(install|race)$)'
ctest --test-dir "$build" --output-on-failure --parallel "$jobs" --exclude-regex "$left_out" "$@"
