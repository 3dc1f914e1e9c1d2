"""Periodic data through train, rollout and evaluate, and LagrangeBench's protocol against NumPy."""

import json
import os
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, ROOT, SAND_MODEL, Case, read, read_safetensors, relative_error

DT = 0.01
BOX = np.array([0.12, 0.1])
SAMPLE = Path(os.environ.get("MOTE_SAMPLES", "")) / "lagrangebench/3D_LJ_3_1214every1"


def shortest(offset, period):
    return offset - period * np.rint(offset / np.where(period > 0, period, 1))


def soft_discs(seed, frames):
    """Six discs that repel within 0.05, so that most contacts cross a side. Unwrapped positions."""
    random = np.random.default_rng(seed)
    x = (np.mgrid[:3, :2].reshape(2, -1).T + random.uniform(0, 0.6, (6, 2))) * BOX / [3, 2]
    v = random.normal(0, 0.1, (6, 2)) + [0.3, -0.2]
    path = []
    for step in range(4 * frames):
        offset = shortest(x[:, None] - x, BOX)
        distance = np.linalg.norm(offset, axis=-1, keepdims=True) + 1e-12
        v = v + DT / 4 * (300 * np.maximum(0.05 - distance, 0) * offset / distance).sum(1)
        x = x + DT / 4 * v
        if step % 4 == 0:
            path.append(x)
    return np.array(path)


def write(path, trajectories, splits=(), spacing=0.03, **arrays):
    with h5py.File(path, "w") as file:
        file.attrs.update(format="mote-dataset", version=1, dimension=trajectories[0].shape[-1])
        for k, position in enumerate(trajectories):
            group = file.create_group(f"trajectories/{k:02}")
            group.attrs.update(frame_dt=DT, spacing=spacing, split=splits[k] if splits else "test")
            group.update({"position": position, **arrays})


def sinkhorn(a, b, period):
    """Sinkhorn's plain iteration, run to convergence."""

    def cost(p, q):
        return (shortest(p[:, None] - q, period) ** 2).sum(-1)

    blur = 0.05 * cost(a, b).mean()

    def transport(c):
        kernel, u, v = np.exp(-c / blur) / len(c), 0, np.ones(len(c))
        while not np.allclose(u * (kernel @ v), 1, rtol=1e-5):
            u = 1 / (kernel @ v)
            v = 1 / (u @ kernel)
        return blur * (np.log(u).mean() + np.log(v).mean())

    return transport(cost(a, b)) - (transport(cost(a, a)) + transport(cost(b, b))) / 2


def protocol(predicted, truth, period, spacing, dt=DT):
    """The figures of [windows, 20, particles, dimension] arrays."""

    def energy(x):
        return ((shortest(np.diff(x, axis=1), period) / dt) ** 2).sum((2, 3)) * spacing ** x.shape[-1]

    squares = shortest(predicted - truth, period) ** 2
    figures = {f"mse{n}": squares[:, :n].mean((1, 2, 3)) for n in (1, 5, 10, 20)}
    figures["e_kin"] = ((energy(predicted) - energy(truth)) ** 2).mean(1)
    frames = zip(np.concatenate(predicted), np.concatenate(truth), strict=True)
    return figures, np.mean([sinkhorn(a, b, period) for a, b in frames])


class Periodic(Case):
    def test_wrapped_and_unwrapped_data_train_alike_and_beat_the_baseline(self):
        paths = [soft_discs(seed, 16) for seed in range(60)]
        splits = ["test"] * 4 + ["valid"] * 4 + ["train"] * 52
        write("unwrapped.h5", paths, splits, box=BOX, periodic=[1, 1])
        write("wrapped.h5", [path % BOX for path in paths], splits, box=np.diag(BOX), periodic=[1, 1])

        def train(name, steps):
            model = f"{name}{steps}.safetensors"
            return self.mote("train", f"{name}.h5", "-o", model, "--steps", steps, "--threads", 1)["valid_error"]

        self.assertAlmostEqual(train("wrapped", 8) / train("unwrapped", 8), 1, delta=0.01)
        train("wrapped", 300)
        model = "wrapped300.safetensors"
        result, other = (self.mote("evaluate", model, name) for name in ("wrapped.h5", "unwrapped.h5"))
        self.assertLess(result["relative_error"], 0.5 * result["baseline"]["relative_error"])
        for key in ("relative_error", "chamfer", "sinkhorn", "divergence"):
            self.assertAlmostEqual(result[key] / other[key], 1, delta=0.01, msg=key)

        self.mote("rollout", model, "wrapped.h5", "-o", "out.h5", "--trajectory", "00")
        position = read("out.h5", "position")[..., :2]
        error = relative_error(position - position[0] + paths[0][0], paths[0])
        self.assertAlmostEqual(error / result["per_trajectory"][0]["relative_error"], 1, delta=0.001)
        np.testing.assert_allclose(read("out.h5", "box")[:2, :2], np.diag(BOX))
        self.assertEqual(read("out.h5", "periodic").tolist(), [1, 1, 0])

    def test_a_cut_body_and_its_handle_roll_out_as_if_they_were_whole(self):
        period = np.array([0.3, 0, 0])
        sheet = np.stack([*np.mgrid[:5, :1, :4].reshape(3, -1)], axis=-1) * 0.025 + [0.21, 0, 0]
        path = sheet + np.arange(12)[:, None, None] * [0.01, 0, 0]
        model = ROOT / "data/models/cloth.safetensors"
        domain = json.loads(read_safetensors(model)[0]["domain"])
        arrays = {f"attributes/{a['name']}": a["range"]["high"] for a in domain["attributes"]}
        quads = [(i, i + 1, i + 5, i + 4) for i in range(15) if i % 4 < 3]
        arrays["topology/faces"] = [face for a, b, c, d in quads for face in ((a, b, c), (a, c, d))]
        arrays.update(prescribed=np.arange(20) == 12, gravity=[0, -9.81, 0])
        write("open.h5", [path], **arrays)
        write("cut.h5", [shortest(path - period / 2, period) + period / 2], box=period, periodic=[1, 0, 0], **arrays)
        for name in ("open", "cut"):
            with self.edit(f"{name}.h5") as file:
                file["trajectories/00"].attrs["frame_dt"] = domain["dt"]
            self.mote("rollout", model, f"{name}.h5", "-o", f"{name}_out.h5")
        np.testing.assert_allclose(read("cut_out.h5", "position"), read("open_out.h5", "position"), atol=2e-4)

    def test_the_protocol_agrees_with_numpy(self):
        """The truth is a drifting block over a periodic floor; the model, one of sand, lets it fall."""
        period, random = np.array([0.08, 0, 0.06]), np.random.default_rng(0)
        block = np.mgrid[:4, :2, :3].reshape(3, -1).T * 0.02 + [0, 0.03, 0]
        floor = np.mgrid[:4, :1, :3].reshape(3, -1).T * 0.02
        paths = [block + random.normal([0.004, 0, -0.002], 5e-4, (n, 24, 3)).cumsum(0) for n in (60, 27)]
        arrays = {"box": period, "periodic": period > 0, "attributes/friction_angle": 30}
        arrays.update({"boundary/position": floor, "boundary/normal": [[0, 1, 0]] * 12, "gravity": [0, -9.81, 0]})
        arrays["boundary/attributes/friction"] = 0.5
        write("data.h5", [shortest(path, period) for path in paths], spacing=0.02, **arrays)
        result = self.mote("evaluate", SAND_MODEL, "data.h5", "--protocol", "lagrangebench")["lagrangebench"]
        self.assertEqual((result["windows"], result["sinkhorn_frames"], result["diverged"]), (3, 60, 0))

        windows = np.array([paths[0][:26], paths[0][26:52], paths[1][:26]])
        write("windows.h5", windows[:, 4:], spacing=0.02, **arrays)
        self.mote("rollout", SAND_MODEL, "windows.h5", "-o", "out.h5")
        predicted = np.array([read("out.h5", "position", f"{k:02}")[2:] for k in range(3)], float)
        walls = np.broadcast_to(floor, (3, 20, 12, 3))
        figures, distance = protocol(
            *(np.concatenate([x, walls], 2) for x in (predicted, windows[:, 6:])), period, 0.02
        )
        self.assertAlmostEqual(result["sinkhorn"] / distance, 1, delta=0.002)
        for key, values in figures.items():
            self.assertAlmostEqual(result[key] / values.mean(), 1, delta=0.002, msg=key)
            self.assertAlmostEqual(result["standard_deviation"][key], values.std(), delta=0.002 * values.mean())

        first = 2 * windows[:, 5] - windows[:, 4] + [0, -9.81 * DT**2 / 2, 0]
        expected = ((first - windows[:, 6]) ** 2).mean() * 24 / 36
        self.assertAlmostEqual(result["baseline"]["mse1"] / expected, 1, delta=0.001)
        short = ["evaluate", SAND_MODEL, "data.h5", "--protocol", "lagrangebench", "--frames", 25]
        self.refused(3, short, "expected at least 26 frames, found 25")

    def test_boxes_that_cannot_be_used_are_refused(self):
        path = np.zeros((4, 1, 1)) + np.arange(4)[:, None] * [0.25, 0, 0]
        ring = [(0, 1), (1, 2), (2, 3), (3, 0)]
        for arrays, words in (
            ({}, "expected a 'box' beside it"),
            ({"box": [[1, 0, 0], [0.5, 1, 0], [0, 0, 1]]}, "skewed"),
            ({"box": [1, 0, 1]}, "row 1: expected an edge"),
            ({"box": [1, 1, np.nan]}, "expected an edge"),
            ({"box": np.ones((4, 3, 3))}, "one box for all frames"),
            ({"box": [1, 1, 1e-3]}, "at least half a spacing"),
            ({"box": [1, 1, 1], "topology/edges": ring}, "joined to its own image"),
        ):
            write("data.h5", [path], ["train"], periodic=[1, 1, 1], **arrays)
            self.refused(3, ["train", "data.h5", "-o", "model.safetensors", "--steps", 1], words)

    @unittest.skipUnless(SAMPLE.is_dir(), "MOTE_SAMPLES does not name the samples")
    def test_the_workflow_on_lagrangebenchs_own_sample(self):
        path = f"{Path(MOTE).parent}{os.pathsep}{os.environ['PATH']}"
        script = ["bash", ROOT / "workflows/lagrangebench/make.sh", SAMPLE, "--steps", "400", "--threads", "1"]
        subprocess.run(script, env=os.environ | {"PATH": path, "SKIP": "44"}, capture_output=True, check=True)
        model, data = (Path("out/lagrangebench", SAMPLE.name, name) for name in ("model.safetensors", "data.h5"))
        test = self.mote("evaluate", model, data)  # over more steps, its thermostat outweighs the pair forces
        self.assertLess(test["velocity_mse"]["20"], test["baseline"]["velocity_mse"]["20"])

        result = self.mote("evaluate", model, data, "--protocol", "lagrangebench")["lagrangebench"]
        self.assertEqual((result["windows"], result["diverged"]), (15, 0))
        with h5py.File(SAMPLE / "test.h5") as file:
            windows = file["00000/position"][: 15 * 26].astype(float).reshape(15, 26, 3, 3)
        period = np.full(3, 5.0)
        flight = windows[:, 5:6] + np.arange(1, 21)[:, None, None] * shortest(windows[:, 5:6] - windows[:, 4:5], period)
        figures, distance = protocol(flight, windows[:, 6:], period, 1.4, 0.005)
        for key, value in {
            "mse20": figures["mse20"].mean(),
            "e_kin": figures["e_kin"].mean(),
            "sinkhorn": distance,
        }.items():
            self.assertAlmostEqual(result["baseline"][key] / value, 1, delta=0.02, msg=key)


if __name__ == "__main__":
    unittest.main()
