import unittest

import h5py
import numpy as np
from frames import swirl, write_dump
from harness import Case, read

POSITION, _ = swirl(3)
RADIUS = np.linspace(0.2, 0.9, 64)


class Columns(Case):
    def imported(self, name, *options):
        result = self.mote(
            "import", "run.dump", "--dt", 0.01, "--attribute", name, "-o", "data.h5", "--force", *options
        )
        with h5py.File("data.h5") as file:
            attribute = file[f"trajectories/run/attributes/{name}"]
            return attribute[()], attribute.attrs["unit"], result["warnings"]

    def test_a_column_is_converted_like_the_positions(self):
        write_dump("run.dump", POSITION, radius=RADIUS, diameter=2 * RADIUS, density=RADIUS, c_grip=RADIUS)
        for name, factor, unit in (("radius", 0.01, "m"), ("diameter", 0.02, "m"), ("density", 1000, "kg/m^3")):
            values, found, warnings = self.imported(name, "--source-units", "cgs")
            np.testing.assert_allclose(values, factor * RADIUS, rtol=1e-6)
            self.assertEqual((found, warnings), (unit, []))
        values, found, warnings = self.imported("c_grip", "--source-units", "cgs")
        np.testing.assert_allclose(values, RADIUS, rtol=1e-6)
        self.assertIn("'c_grip' is unknown", warnings[0])
        np.testing.assert_allclose(self.imported("radius")[0], RADIUS, rtol=1e-6)

    def test_a_column_may_have_a_unit_of_its_own(self):
        table = np.column_stack([100 * POSITION[0], RADIUS])
        np.savetxt("run.csv", table, "%.9g", ",", header="x [cm],y [cm],z [cm],radius [mm]", comments="")
        self.mote("import", "run.csv", "--attribute", "radius", "-o", "data.h5")
        np.testing.assert_allclose(read("data.h5", "attributes/radius"), RADIUS / 1000, rtol=1e-6)


if __name__ == "__main__":
    unittest.main()
