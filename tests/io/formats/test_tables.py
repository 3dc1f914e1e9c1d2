"""Delimited text as people save it."""

import re
import unittest
from pathlib import Path

import numpy as np
from solver_case import COUNT, DT, FRAMES, IDS, ORDERS, TIMES, SolverCase, V, X, lines

HEADER = "time,id,x,y,z,vx,vy,vz"
ROWS = np.array([[TIMES[t], IDS[i], *X[t, i], *V[t, i]] for t in range(FRAMES) for i in ORDERS[t]])


def table(header=HEADER, rows=ROWS):
    return header + "\n" + "".join(",".join(f"{value:.9g}" for value in row) + "\n" for row in rows)


def spelled(value, group, mark):
    return '"' + f"{value:,}".translate({ord(","): group, ord("."): mark}) + '"'


PLAIN = table()
SPELLINGS = [
    (",", ",", "."),
    (";", ".", ","),
    (";", " ", ","),
    ("\t", "\u202f", ","),
    (";", "'", "."),
    (",", "\xa0", "."),
]


class Tables(SolverCase):
    def load_text(self, content, *options):
        Path("data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.load("data.csv", *options)

    def test_every_way_of_saving_gives_the_same_run(self):
        german = PLAIN.replace(",", ";").replace(".", ",")
        for name, content in {
            "plain": PLAIN,
            "tabs": PLAIN.replace(",", "\t"),
            "spaces": PLAIN.replace(",", "   "),
            "padded": PLAIN.replace(",", " , "),
            "decimal commas": german,
            "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', german).replace(";", ","),
            "Excel": "\ufeffsep=;\r\n" + german.replace("\n", ";\r\n") + ";;;\r\n",
            "old Mac": PLAIN.replace("\n", "\r"),
            "UTF-16": PLAIN.encode("utf-16"),
            "UTF-16, big-endian": ("\ufeff" + "# \U0001f600\n" * 150 + PLAIN + "# \U0001f600\n" * 30_000).encode(
                "utf-16-be"
            ),
            "units as dashes": table(HEADER + "\n-,,-,-,-,[-],-,-"),
            "few units": table(HEADER + "\n,,m,,,,,"),
            "units with a 1": table(HEADER + "\ns,1,m,m,m,m/s,m/s,m/s"),
            "a rule": table(HEADER + "\n" + "-" * 30).replace(",", " "),
            "joined files with units": "".join(table(HEADER + "\ns,-,m,m,m,,,", part) for part in np.split(ROWS, 2)),
            "a column twice": table(HEADER + ",id", np.column_stack([ROWS, ROWS[:, 1]])),
            "titles": "Drop test, run 3\nMade by,me\n\n" + PLAIN,
            "comments": "# x y z of grains\n" + PLAIN.replace("\n0.02,", "\n# next\n\n0.02,"),
            "NumPy": "# " + PLAIN.replace(",", " "),
            "no last line end": PLAIN.rstrip(),
            "upper case": PLAIN.replace("time", "t").upper(),
            "other order": table("vz,vy,vx,z,y,x,id,time", ROWS[:, ::-1]),
            "by particle": table(rows=ROWS[np.argsort(ROWS[:, 1], kind="stable")]),
            "backwards": table(rows=ROWS[::-1]),
            "joined files": table(rows=ROWS[:24]) + table(rows=ROWS[24:]),
            "pandas": table("," + HEADER, np.column_stack([np.arange(len(ROWS)), ROWS])),
            "text column": PLAIN.replace("\n", ',"wet, ""fine""\nsand"\n').replace('"wet, ""fine""\nsand"', "note", 1),
        }.items():
            with self.subTest(name):
                self.assert_cloud(self.load_text(content))

    def test_usual_names(self):
        for header in (
            "Time,Particle ID,Points:0,Points:1,Points:2,Velocity:0,Velocity:1,Velocity:2",
            "t,pid,pos_1,pos_2,pos_3,u,v,w",
            "t,track_id,X Position,Y Position,Z Position,x-velocity,y-velocity,z-velocity",
        ):
            with self.subTest(header):
                self.assert_cloud(self.load_text(table(header)))

    def test_units_in_the_header(self):
        rows = ROWS * [1000, 1, 1000, 1000, 100, 1, 1, 1000]
        for header in (
            "t (ms),id,x (mm),y (mm),z (cm),vx (m/s),vy (m/s),vz (mm/s)",
            "t_ms,id,x_mm,y_mm,z_cm,vx_m_s,vy_m_per_s,vz_mm/s",
            HEADER.replace(",x,", ",x [mm],") + "\nms,,mm,mm,cm,m/s,m/s,mm/s",
        ):
            with self.subTest(header):
                self.assert_cloud(self.load_text(table(header, rows)))
        self.assertIn("'px' of 'x' is unknown", self.load_text(PLAIN.replace(",x,", ",x [px],")).said)

    def test_columns_by_option(self):
        text = table("when,who,a,b,c,d,e,f")
        roles = zip(HEADER.split(","), ["when", "who", *"abcdef"], strict=True)
        self.assert_cloud(self.load_text(text, *(f"--column={role}={name}" for role, name in roles)))
        self.rejects("data.csv", "when, who, a", "--column x=", code=2)
        self.assert_close(self.load_text(PLAIN, "--column=y=z", "--column=z=y")["position"], X[..., [0, 2, 1]])
        self.rejects("data.csv", "--column time=tiem", "time", code=2, options=["--column", "time=tiem"])

    def test_numbers_without_a_header(self):
        np.savetxt("cloud.txt", X[0])
        self.assert_close(self.load("cloud.txt")["position"], X[:1])
        np.savetxt("cloud.txt", np.hstack([V[0], X[0]]))
        self.rejects("cloud.txt", "--column x=1", code=2)
        self.assert_close(self.load("cloud.txt", "--column=x=4", "--column=y=5", "--column=z=6")["position"], X[:1])

    def test_a_frame_column_is_no_time(self):
        Path("data.csv").write_text(table(HEADER.replace("time", "frame"), ROWS * [50, *[1] * 7]))
        self.rejects("data.csv", "--dt", code=2)
        self.assert_cloud(self.load("data.csv", "--dt", DT))

    def test_a_long_table_is_read_past_the_first_rows(self):
        rows = [[t * DT, i, i, t / 100] for t in range(50) for i in range(30)]
        position = self.load_text(table("t,id,x,y", rows))["position"]
        self.assert_close(position[..., :2], np.reshape(rows, (50, 30, 4))[..., 2:])

    def test_dualsphysics(self):
        Path("run").mkdir()
        header = "Pos.x [m];Pos.y [m];Pos.z [m];Idp;Vel.x [m/s];Vel.y [m/s];Vel.z [m/s];Rhop [kg/m^3];Type"
        for t in range(FRAMES):
            rows = [[*X[t, i], IDS[i], *V[t, i], 1000, 3] for i in ORDERS[t]]
            rows += [[0.25 * i, 0, 0.25 * k, 3 * i + k, 0, 0, 0, 1000, 0] for i in range(3) for k in range(3)]
            text = f"TimeStep [s];Np;Nbound\n{TIMES[t]};21;9\n\n" + table(header, rows).replace("\n", ";\n")
            Path(f"run/Part_{t:04}.csv").write_text(text.replace(",", ";"))
        Path("run/Part_stats.csv").write_text("Part;Time;Np\n0;0;21\n1;0.02;21\n")
        data = self.load("run")
        self.assert_cloud(data)
        self.assertEqual(len(data["boundary/position"]), 9)
        self.assert_close(data["fields/Rhop"], np.full((FRAMES, COUNT), 1000))

    def test_half_a_last_frame_is_dropped(self):
        data = self.load_text(PLAIN[:-30])
        self.assert_cloud(data, 3)
        self.assertIn("truncated", data.said)

    def test_a_cut_inside_the_last_number_drops_the_frame(self):
        for spelling, lost in ((".9g", 4), (".8f", 1), (".6e", 1), (".6e", 4)):
            with self.subTest(spelling=spelling, lost=lost):
                text = HEADER + "".join("\n" + ",".join(format(value, spelling) for value in row) for row in ROWS)
                self.assert_cloud(self.load_text(text))
                data = self.load_text(text[:-lost])
                self.assert_cloud(data, 3)
                self.assertIn("truncated", data.said)
        self.assert_close(self.load_text("x,y\n0.25,1.75\n0.5,2.25\n1,3")["position"][0, :, 1], [1.75, 2.25, 3])

    def test_fortran_exponents(self):
        data = self.load_text("x y z e\n1.0D-01 0.25+000 0.3141593-104 0.5+003\n2.0D-01 0.5-001 1 -0.5-002\n")
        self.assert_close(data["position"], [[[0.1, 0.25, 0], [0.2, 0.05, 1]]])
        self.assert_close(data["fields/e"], [[500, -0.005]])

    def test_thousands_separators(self):
        for delimiter, group, mark in SPELLINGS:
            with self.subTest(delimiter=delimiter, group=group):
                rows = [(1549.5, 0.25, 1550), (1550.25, 0.5, 998), (1550.75, 0.125, 1_234_567)]
                lines = [[spelled(value, group, mark) for value in row] for row in rows]
                text = "".join(delimiter.join(line) + "\n" for line in [["x", "y", "p"], *lines])
                data = self.load_text(text)
                self.assert_close(data["fields/p"], [[1550, 998, 1_234_567]])
                self.assert_close(np.diff(data["position"][0, :, 0]), [0.75, 0.5])
        self.assert_close(self.load_text("x;y\n1.250;2.500\n1.500;2.750\n")["position"][0, :, 0], [1.25, 1.5])
        Path("data.csv").write_text("x\ty\n1,250\t2\n3\t4\n")
        self.rejects("data.csv", "line 2", "1,250", "thousands")

    def test_thousands_separators_in_attributes(self):
        Path("data.csv").write_text(PLAIN)
        for delimiter, group, mark in SPELLINGS:
            with self.subTest(delimiter=delimiter, group=group):
                cells = ["data", spelled(1550, group, mark), spelled(24.5, group, mark)]
                Path("runs.txt").write_text(f"run{delimiter}density{delimiter}angle\n{delimiter.join(cells)}\n")
                data = self.load("data.csv", "--attributes", "runs.txt")
                self.assertEqual((data["attributes/density"][0], data["attributes/angle"][0]), (1550, 24.5))
        for text, density in (("run;density\ndata;1,550\n", 1.55), ("run,density\n-,kg/m3\ndata,1.550\n", 1.55)):
            Path("runs.txt").write_text(text)
            self.assert_close(self.load("data.csv", "--attributes", "runs.txt")["attributes/density"][0], density)
        for text in ('run,density\ndata,"1,550"\nv1.5,900\n', "run;density\ndata;1.550\n"):
            Path("runs.txt").write_text(text)
            self.rejects("data.csv", "row 1", "'density'", "thousands", options=["--attributes", "runs.txt"])

    def test_blocks_are_frames(self):
        def blocks(above, header="x y z\n"):
            return header + "".join(
                above.format(k=k, t=TIMES[k], ms=1000 * TIMES[k]) + lines(X[k]) for k in range(FRAMES)
            )

        for above in ("\n\n# time = {t}\n", "# step {k}, t={t} s\n", "Time: {ms} ms\n", "% Frame {k} at time {t}\n\n"):
            with self.subTest(above):
                data = self.load_text(blocks(above))
                self.assert_close(data["position"], X)
                self.assert_close(data["frame_dt"], DT)
        for text in (
            blocks("\n"),
            blocks("\n", ""),
            blocks("x y z\n", ""),
            blocks("# x y z\n", ""),
            blocks("# frame {k}\n"),
        ):
            with self.subTest(text[:20]):
                self.assert_close(self.load_text(text, "--dt", DT)["position"], X)
        parts = np.split(ROWS[:, 1:], FRAMES * 2)
        self.assert_cloud(self.load_text(HEADER[5:] + "".join(table("", part) for part in parts), "--dt", DT))
        self.assertEqual(len(self.load_text(blocks("\n")[:-30], "--dt", DT)["position"]), 3)

    def test_gaps_within_a_frame_part_nothing(self):
        for parts in (np.split(X[1], [5]), np.split(X[1], 2), np.split(X[1], 3), np.split(X[1], COUNT)):
            with self.subTest(len(parts)):
                self.assert_close(self.load_text("x y z\n" + "\n".join(map(lines, parts)))["position"], X[1:2])
        ranks = "".join("# t = 0.5\n" + lines(part) for part in np.split(X[1], 2))
        self.assert_close(self.load_text(ranks)["position"], X[1:2])

    def test_yade_text(self):
        rows = np.column_stack([X[1], np.full(COUNT, 0.1), np.arange(COUNT) % 2])
        for header, name in (
            ("#format x_y_z_r_matId\n# a comment\n", "attributes/type"),
            ("#format x_y_z_r_attrs\n# x y z r stress\n", "fields/stress"),
            ("#format x_y_z_r_attrs\n", "fields/attr1"),
        ):
            with self.subTest(header):
                data = self.load_text(header + lines(rows).replace(" ", "\t"))
                self.assert_close(data["position"], X[1:2])
                self.assert_close(data["fields/radius"][0], rows[:, 3])
                self.assert_close(data[name].ravel(), rows[:, 4])

    def test_what_is_ambiguous_is_named(self):
        def with_x_and_y(cells):
            rows = [line.split(",") for line in PLAIN.splitlines()]
            rows[3][2:4] = [cells]
            return "".join(",".join(row) + "\n" for row in rows)

        for content, *words in (
            (PLAIN.replace(".", ","), "line 2", "decimal commas"),
            (with_x_and_y('"1,234",0'), "line 4", "decimal mark"),
            (with_x_and_y("3 mm,0"), "line 4", "'x'", "3 mm"),
            (with_x_and_y(",0"), "particle"),
            (with_x_and_y("0"), "line 4", "8 cells"),
            (with_x_and_y('"0,0'), "closing quote"),
            (PLAIN.replace("\n0,", "\n#DIV/0!,", 1), "line 2", "#DIV/0!"),
            (PLAIN.replace("vz", "x"), "several"),
            (PLAIN.replace("vz", "p"), "3 components"),
            (table(rows=ROWS * [1, 0.5, *[1] * 6]), "whole number"),
        ):
            with self.subTest(words):
                Path("data.csv").write_text(content)
                self.rejects("data.csv", *words)


if __name__ == "__main__":
    unittest.main()
