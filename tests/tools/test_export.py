import resource
import unittest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from harness import SAND_MODEL, Case, read
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader


def frames_of(path):
    """(time, polydata) for each step, through VTK's own readers."""
    if path.endswith(".pvd"):
        for entry in ElementTree.parse(path).iter("DataSet"):
            reader = vtkXMLPolyDataReader(file_name=str(Path(path).parent / entry.get("file")))
            reader.Update()
            yield float(entry.get("timestep")), reader.GetOutput()
        return
    reader = vtkHDFReader(file_name=path)
    reader.UpdateInformation()
    for step in range(reader.GetNumberOfSteps()):
        reader.SetStep(step)
        reader.Update()
        yield reader.GetTimeValue(), reader.GetOutput()


def points(data):
    return vtk_to_numpy(data.GetPoints().GetData())


def values(data, name):
    return vtk_to_numpy(data.GetPointData().GetArray(name))


class Export(Case):
    def test_vtk_reads_back_times_arrays_errors_and_the_boundary(self):
        self.generate()
        self.mote("rollout", SAND_MODEL, "data.h5", "-o", "out.h5")
        position, velocity = read("out.h5", "position"), read("out.h5", "velocity")
        error = np.linalg.norm(position - read("data.h5", "position"), axis=2)
        for output in ("view/a & b.pvd", "view/a & b.vtkhdf"):
            particles, boundary = self.mote("export", "out.h5", "-o", output, "--truth", "data.h5")["files"]
            times = []
            for frame, (time, data) in enumerate(frames_of(particles)):
                times.append(time)
                np.testing.assert_array_equal(points(data), position[frame])
                np.testing.assert_array_equal(values(data, "velocity"), velocity[frame])
                np.testing.assert_allclose(values(data, "error"), error[frame], atol=1e-8)
                np.testing.assert_array_equal(
                    values(data, "friction_angle"), read("out.h5", "attributes/friction_angle")
                )
                self.assertEqual(data.GetNumberOfVerts(), position.shape[1])
            np.testing.assert_allclose(times, 0.01 * np.arange(12), atol=1e-7)
            _, wall = next(frames_of(boundary))
            np.testing.assert_array_equal(points(wall), read("data.h5", "boundary/position"))
            np.testing.assert_array_equal(values(wall, "normal"), read("data.h5", "boundary/normal"))

    def test_faces_fields_odd_names_and_a_moving_boundary(self):
        self.generate()
        with self.edit() as file:
            run = file["trajectories/0000"]
            run["topology/faces"] = [[0, 1, 2], [1, 2, 3]]
            run["fields/pressure"] = run["position"][..., 1]
            run['attributes/a"<b>&'] = run["mass"][()]
            run["boundary/position"] = run.pop("boundary/position")[()] + 0.001 * np.arange(12)[:, None, None]
        for output in ("v.pvd", "v.vtkhdf"):
            particles, boundary = self.mote("export", "data.h5", "-o", output)["files"]
            *_, (_, data) = frames_of(particles)
            self.assertEqual(data.GetNumberOfPolys(), 2)
            np.testing.assert_array_equal(values(data, "pressure"), points(data)[:, 1])
            np.testing.assert_array_equal(values(data, "a__b__"), values(data, "mass"))
            np.testing.assert_allclose(
                [points(wall)[0, 1] for _, wall in frames_of(boundary)], 0.001 * np.arange(12), 1e-5
            )

    def test_nothing_is_lost_by_exporting_again(self):
        self.generate()
        self.mote("export", "data.h5", "-o", "v.pvd")
        self.refused(2, ["export", "data.h5", "-o", "v.pvd"], "--force")
        self.refused(2, ["export", "data.h5", "-o", "v.xyz"], ".pvd or .vtkhdf")
        for output in ("v.pvd", "v.vtkhdf"):
            self.refused(
                1,
                ["export", "data.h5", "-o", output, "--force"],
                "cannot be written",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
            )
        self.mote("rollout", SAND_MODEL, "data.h5", "-o", "short.h5", "--frames", 3)
        self.mote("export", "short.h5", "-o", "v.pvd", "--force")
        self.assertEqual(len(list(Path("v_frames").glob("particles_*"))), 3)
        Path("v_frames/notes.txt").write_text("mine")
        self.refused(2, ["export", "data.h5", "-o", "v.pvd", "--force"], "notes.txt")


if __name__ == "__main__":
    unittest.main()
