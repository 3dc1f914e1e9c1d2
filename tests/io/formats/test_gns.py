import io
import os
import pickle
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, Case
from learning_data import falling, importing, in_3d, objects, said, trajectories, write_json
from numpy.testing import assert_allclose, assert_array_equal

RUNS = [falling(seed=1), falling(side=5, frames=9, seed=2)]
BOUNDS = [[0.1, 0.9], [0.1, 0.9]]
IMPORT = importing("train.npz")


def save_pickle(data, member="gns_data"):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "|O", "fortran_order": False, "shape": (1,)})
    with zipfile.ZipFile("train.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(f"{member}.npy", header.getvalue() + data)


class Gns(Case):
    def setUp(self):
        super().setUp()
        write_json(dt=0.0025, bounds=BOUNDS, sequence_length=1000, dim=3)

    def expect(self, runs, message=""):
        self.mote(*IMPORT)
        found = trajectories()
        self.assertEqual(len(found), len(runs), message)
        for ours, theirs in zip(found, runs, strict=True):
            assert_array_equal(ours["position"], in_3d(theirs).astype(np.float32), message)
        return found

    def test_every_layout(self):
        pairs = [(run, np.full(run.shape[1], 6)) for run in RUNS]
        for layout, members in {
            "one each": {"a/simulation_10": objects(*pairs[1]), "a/simulation_2": objects(*pairs[0])},
            "list": {"gns_data": objects(*pairs)},
            "table": {"gns_data": np.stack([objects(*pair) for pair in pairs])},
            "Fortran table": {"gns_data": np.asfortranarray(np.stack([objects(*pair) for pair in pairs]))},
            "structured": {"gns_data": np.array(pairs, dtype=[("positions", object), ("particle_type", object)])},
            "dict": {"gns_data": np.array({"a": pairs[0], "b": objects(*pairs[1])})},
        }.items():
            for save in (np.savez, np.savez_compressed):
                save("train.npz", **members)
                first = self.expect(RUNS, layout)[0]
                self.assertEqual((first["split"], first["frame_dt"]), ("train", 0.0025))
        info = self.mote("info", "data.h5")
        self.assertEqual((info["dimension"], info["units"]), (2, "reduced"))

    def test_every_protocol_spelling_and_order(self):
        large = falling(side=30, frames=160)  # over a megabyte, and so read in a second pass
        runs = [np.asfortranarray(RUNS[0]), RUNS[1].astype(">f8"), large, large[::2], large]
        types = [6, np.int32(6), np.full(900, 6, ">i2"), [6] * 900, np.array(6.0)]
        for protocol in (2, 3, 4, 5):
            data = pickle.dumps(objects(*zip(runs, types, strict=True)), protocol)
            save_pickle(data.replace(b"cnumpy._core.", b"cnumpy.core."))
            self.expect(runs, f"protocol {protocol}")

    def test_walls_and_materials(self):
        floor = np.broadcast_to(np.stack([np.linspace(0.3, 0.7, 9), np.full(9, 0.3)], 1), (8, 9, 2))
        both, types = np.concatenate([floor, RUNS[0]], 1), np.array([3] * 9 + [6] * 16)
        np.savez("train.npz", gns_data=objects((both, types, np.arange(25.0)), (RUNS[1], 6, 0.577)))
        first, second = self.expect(RUNS)
        assert_array_equal(first["attributes/material"], np.arange(9, 25))
        assert_allclose(second["attributes/material"], [0.577] * 25, 1e-6)
        self.assertEqual(np.isclose(first["boundary/position"][:, 1], 0.3, atol=1e-6)[:9].sum(), 9)
        walls, normals = second["boundary/position"][:, :2], second["boundary/normal"][:, :2]
        assert_allclose(np.sum((0.5 - walls) * normals, 1), 0.4, 1e-5)

    def test_metadata_as_people_write_it(self):
        np.savez("valid.npz", a=objects(RUNS[0], 6))
        text = """{ // from the manual
            "train": {"dt": 1, "bounds": [[0, 1], [0, 1]], "url": "http://a,]"}, /* and */
            "rollout": {"dt": 0.5, # per frame
                "bounds": [[0.2, 0.8], [0.2, 0.8],], "vel_std": [NaN, -Infinity], "sequence_length": null,},
        }"""
        Path("metadata.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        self.mote(*importing("valid.npz"))
        (found,) = trajectories()
        self.assertEqual((found["split"], found["frame_dt"]), ("valid", 0.5))
        self.assertAlmostEqual(found["boundary/position"].max(), 0.8, 5)
        write_json(dt=1, bounds=[[2, 3], [2, 3]])
        self.assertIn("not taken as walls", said(self.mote(*importing("valid.npz")), "warnings"))
        for text, words in (
            ('{"dt": 1,\n "bounds" [}', "line 2"),
            ('{"dt": "fast"}', "dt: expected numbers"),
            ('{"dt": 1, "bounds": [[1, 0], [0, 1]]}', "bounds: expected a lower and a higher"),
            ("[" * 100000, "levels of nesting"),
        ):
            Path("metadata.json").write_text(text)
            self.refused(3, importing("valid.npz"), "metadata.json", words)
        os.remove("metadata.json")
        self.refused(2, importing("valid.npz"), "--dt")

    def test_a_folder_of_splits_in_hdf5(self):
        for split in ("train", "test"):
            with h5py.File(f"{split}.h5", "w") as file:
                for name, run in zip(("run_2", "run_10"), RUNS, strict=True):
                    file.create_dataset(f"{name}/positions", data=run.astype("f8"), compression="gzip")
                    file[f"{name}/particle_type"], file[f"{name}/material_property"] = 6, 0.25
        self.assertEqual(self.mote(*importing("."))["splits"], {"train": 2, "test": 2})
        found = [run for run in trajectories() if run["split"] == "test"]
        assert_array_equal(found[1]["position"], in_3d(RUNS[1]))
        assert_array_equal(found[0]["attributes/material"], [0.25] * 16)

    def test_meshes_are_read_if_they_move(self):
        mesh = {
            "pos": RUNS[0],
            "node_type": np.tile([[3]] + [[0]] * 15, (8, 1, 1)),
            "velocity": np.gradient(RUNS[0], 0.0025, axis=0),
            "pressure": RUNS[0][..., :1] * 2,
            "cells": np.tile([[0, 1, 4], [1, 5, 4]], (8, 1, 1)),
        }
        np.savez("train.npz", trajectory_0=mesh)
        (found,) = self.expect(RUNS[:1])
        assert_array_equal(found["velocity"], in_3d(mesh["velocity"]))
        assert_array_equal(found["fields/pressure"], mesh["pressure"][..., 0])
        assert_array_equal(found["topology/faces"], mesh["cells"][0])
        assert_array_equal(np.flatnonzero(found["prescribed"]), [0])
        np.savez("train.npz", trajectory_0=mesh | {"pos": RUNS[0][[0] * 8]})
        self.refused(3, IMPORT, "Eulerian")
        mesh["cells"][5, 0, 0] = 2
        np.savez("train.npz", trajectory_0=mesh)
        self.refused(3, IMPORT, "remeshed")

    def test_code_is_refused_by_name_and_not_run(self):
        class Call:
            def __reduce__(self):
                return os.mkdir, ("ran",)

        for protocol in (2, 4):
            save_pickle(pickle.dumps(objects((RUNS[0], Call())), protocol))
            self.refused(3, IMPORT, "posix.mkdir", "never runs a pickle")

    def test_bad_pickles(self):
        whole = pickle.dumps(objects((RUNS[0], 6)), 3)
        loop = []
        loop.append(loop)
        for data, words in (
            (whole[:-200], "ends early"),
            (whole.replace(b"K\x08K\x10K\x02", b"K\x09K\x10K\x02"), "bytes for shape [9, 16, 2]"),
            (b"\x80\x04\x8e" + (2**60).to_bytes(8, "little") + b".", "ends early"),
            (b"\x80\x04" + b"(" * 100, "nested deeper"),
            (b"\x80\x04N" + b"\x85" * 900000 + b".", "expected positions"),
            (b"\x80\x04N" + b"\x85" * 1100000 + b".", "at most 1000000 objects"),
            (b"\x80\x04Nr\xff\xff\xff\xff.", "damaged"),
            (b"\x80\x04h\x07.", "damaged"),
            (pickle.dumps(loop), "expected positions"),
            (pickle.dumps({1, 2}), "found the instruction 0x8f"),
            (pickle.dumps([(RUNS[0][0], 6)]), "found [16, 2]"),
            (pickle.dumps([(RUNS[0] + 1j, 6)]), "expected real numbers"),
            (pickle.dumps([(RUNS[0], [6, 6])]), "expected shape [16] or one value"),
            (pickle.dumps([(RUNS[0], 6.5)]), "expected a whole number"),
        ):
            save_pickle(data)
            self.refused(3, IMPORT, "train.npz", words)

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the sanitizer holds on to freed memory")
    def test_one_long_stream_is_not_held_in_memory(self):
        run = falling(side=100, frames=100).astype("f8")
        np.savez("train.npz", gns_data=objects(*[(run + i, 6) for i in range(12)]))
        np.savez("small.npz", gns_data=objects((run[:2], 6)))
        os.remove("metadata.json")

        def peak(path):  # through a small process, since a child starts with the peak of its parent
            script = (
                "import os,sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
            )
            done = subprocess.run([sys.executable, "-c", script, MOTE, "info", path], capture_output=True, check=True)
            self.assertRegex(done.stdout, rb"particles +10000")
            return int(done.stdout.split()[-1]) * 1024

        self.assertLess(peak("train.npz") - peak("small.npz"), os.path.getsize("train.npz") / 5)


if __name__ == "__main__":
    unittest.main()
