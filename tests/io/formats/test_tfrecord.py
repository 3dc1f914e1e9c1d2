import gzip
import struct
import unittest
from pathlib import Path

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from harness import Case
from learning_data import falling, importing, in_3d, said, trajectories, write_json
from numpy.testing import assert_allclose, assert_array_equal

IMPORT = importing("test.tfrecord")


def message_classes():
    """TensorFlow's Example and SequenceExample. Fields are numbered in order, and a star repeats one."""
    messages = {
        "BytesList": "value:*bytes",
        "FloatList": "value:*float",
        "Int64List": "value:*int64",
        "Feature": "bytes_list:BytesList float_list:FloatList int64_list:Int64List",
        "FeatureEntry": "key:string value:Feature",
        "Features": "feature:*FeatureEntry",
        "FeatureList": "feature:*Feature",
        "ListEntry": "key:string value:FeatureList",
        "FeatureLists": "feature_list:*ListEntry",
        "Example": "features:Features",
        "SequenceExample": "context:Features feature_lists:FeatureLists",
    }
    file = descriptor_pb2.FileDescriptorProto(name="example.proto")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, (key, kind) in enumerate((field.split(":") for field in fields.split()), 1):
            field = message.field.add(
                name=key, number=number, label="LABEL_REPEATED" if "*" in kind else "LABEL_OPTIONAL"
            )
            kind = kind.lstrip("*")
            field.type = getattr(field, "TYPE_MESSAGE" if kind in messages else f"TYPE_{kind.upper()}")
            if kind in messages:
                field.type_name = f".{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(n)) for n in ("Example", "SequenceExample")]


Example, SequenceExample = message_classes()


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def checked(data):
    crc = crc32c(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def records(*payloads):
    return b"".join(checked(struct.pack("<Q", len(payload))) + checked(payload) for payload in payloads)


def raw(array):
    return {"bytes_list": {"value": [array.tobytes()]}}


def particles(position, types, **series):
    context = [{"key": "key", "value": {"int64_list": {"value": [300]}}}, {"key": "particle_type", "value": raw(types)}]
    series |= {"position": position}
    lists = [{"key": key, "value": {"feature": list(map(raw, frames))}} for key, frames in series.items()]
    return SequenceExample(context={"feature": context}, feature_lists={"feature_list": lists}).SerializeToString()


def write_mesh(arrays, dt=0.02, varlen=()):
    def describe(key, array):
        kind = "dynamic_varlen" if key in varlen else "static" if len(array) == 1 else "dynamic"
        return {"type": kind, "shape": [len(array), -1, array.shape[2]], "dtype": array.dtype.name}

    write_json("meta.json", dt=dt, features={key: describe(key, array) for key, array in arrays.items()})
    example = Example(features={"feature": [{"key": key, "value": raw(array)} for key, array in arrays.items()]})
    Path("test.tfrecord").write_bytes(records(example.SerializeToString()))


class Particles(Case):
    RUNS = (falling(3, 3), falling(3, 2, seed=1))

    def setUp(self):
        super().setUp()
        write_json(dt=0.005, bounds=[[0.1, 0.9]] * 3, sequence_length=7)
        angle = np.array([[np.nan]] + [[0.3]] * 7, np.float32)
        self.whole = records(*(particles(run, np.full(run.shape[1], 6), step_context=angle) for run in self.RUNS))

    def test_records_are_trajectories(self):
        for data in (self.whole, gzip.compress(self.whole)):
            Path("test.tfrecord").write_bytes(data)
            self.assertEqual(self.mote(*IMPORT)["splits"], {"test": 2})
            for ours, theirs in zip(trajectories(), self.RUNS, strict=True):
                assert_array_equal(ours["position"], theirs)
                assert_allclose(ours["attributes/step_context"], 0.3, 1e-6)
                self.assertEqual(ours["frame_dt"], 0.005)

    def test_a_truncated_last_record_is_dropped(self):
        for data in (self.whole[:-1], self.whole[:-300], gzip.compress(self.whole)[:-100]):
            Path("test.tfrecord").write_bytes(data)
            result = self.mote(*IMPORT)
            self.assertEqual(result["trajectories"], 1)
            self.assertIn("truncated in record 1", said(result, "warnings"))

    def test_bad_records(self):
        flipped = bytearray(self.whole)
        flipped[-50] ^= 1
        run, types = self.RUNS[1], np.full(8, 5)
        for data, words in (
            (flipped, "record 1: its checksum does not match"),
            (self.whole[:100], "truncated in its first"),
            (checked(struct.pack("<Q", 2**40)), "at most 2 GB"),
            (records(b"\x12\x7f"), "expected a TensorFlow Example"),
            (records(b""), "expected a feature 'particle_type'"),
            (records(particles([run[0], run[1, :7]], types)), "frame 1: expected 96 bytes"),
            (records(particles(run, types[:7])), "position: expected shape [8, 7, -1]"),
        ):
            Path("test.tfrecord").write_bytes(data)
            self.refused(3, IMPORT, "test.tfrecord", words)


class Meshes(Case):
    def setUp(self):
        super().setUp()
        flat = falling(side=2)
        self.flag = {
            "cells": np.array([[[0, 1, 2], [1, 3, 2]]], np.int32),
            "mesh_pos": flat[:1],
            "node_type": np.tile(np.array([[3], [0], [0], [1]], np.int32), (8, 1, 1)),
            "world_pos": np.concatenate([flat, flat[..., :1] / 2], -1),
            "stress": flat[..., 1:].copy(),
        }

    def test_cloth_with_a_handle_and_an_obstacle(self):
        write_mesh(self.flag)
        self.mote(*IMPORT)
        (found,) = trajectories()
        assert_array_equal(found["position"], self.flag["world_pos"])
        assert_array_equal(found["topology/rest"], in_3d(self.flag["mesh_pos"][0]))
        assert_array_equal(found["topology/edges"], [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]])
        assert_array_equal(found["prescribed"], [1, 0, 0, 1])
        assert_array_equal(found["fields/stress"], self.flag["stress"][..., 0])
        self.assertEqual(found["frame_dt"], 0.02)

    def test_a_solid_without_a_time_step(self):
        write_mesh(self.flag | {"cells": np.array([[[0, 1, 2, 3]]], np.int32)}, dt=0)
        self.refused(2, IMPORT, "--dt")
        self.mote(*IMPORT, "--dt", 1)
        assert_array_equal(trajectories()[0]["topology/tets"], [[0, 1, 2, 3]])

    def test_sets_that_cannot_be_learned(self):
        write_mesh(self.flag, varlen=["world_pos"])
        self.refused(3, IMPORT, "remeshed")
        write_mesh({key.replace("world_pos", "velocity"): array for key, array in self.flag.items()})
        self.refused(3, IMPORT, "Eulerian")
        write_mesh(self.flag | {"cells": self.flag["cells"] + 1})
        self.refused(3, IMPORT, "expected indices from 0 to 3, found 4")
        Path("meta.json").unlink()
        self.refused(3, IMPORT, "meta.json")


if __name__ == "__main__":
    unittest.main()
