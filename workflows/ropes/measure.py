"""Prints the mean absolute error of a coordinate, over all markers and frames of the clips that were rolled out."""

import argparse
from pathlib import Path

import h5py
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rollouts", type=Path)
    parser.add_argument("truth", type=Path)
    options = parser.parse_args()

    with h5py.File(options.rollouts) as ours, h5py.File(options.truth) as truth:
        errors = [
            1000 * np.abs(clip["position"][()] - truth["trajectories"][name]["position"][()]).mean()
            for name, clip in ours["trajectories"].items()
        ]
    spread = np.std(errors, ddof=1) / np.sqrt(len(errors))
    print(f"{np.mean(errors):.2f} ± {spread:.2f} mm over {len(errors)} clips; median {np.median(errors):.2f} mm")


if __name__ == "__main__":
    main()
