"""A study's report in a real browser, and odd names in it and in the table."""

import html
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import skip_all
from studies import FRICTION, SHIPPED, StudyCase, table
from test_report import BROWSER

ODD_NAME = "=</script><script>document.title='run'</script>{{data}},\"&"

# Appended to a copy of the page: leaves what it saw in the title.
PROBE = """<script>
const all = (query, read) => [...document.querySelectorAll(query)].map(read);
const [picture, slider] = ["predicted", "frame"].map((id) => document.getElementById(id));
const first = picture.toDataURL();
slider.value = 5;
slider.oninput();
document.title = JSON.stringify({
  moves: picture.toDataURL() !== first,
  time: document.getElementById("time").textContent,
  rollouts: all("option", (node) => node.textContent),
  dots: all("circle", (node) => [node.cx.baseVal.value, node.cy.baseVal.value]),
  bars: all(".interval", (node) => [node.y2.baseVal.value, node.y1.baseVal.value]),
  shaded: all(".area", (node) => [node.x.baseVal.value, node.x.baseVal.value + node.width.baseVal.value]),
  legend: all(".legend span", (node) => node.textContent),
  names: all("#summary th:first-child", (node) => node.textContent),
});
</script>"""


class Page(StudyCase):
    def test_the_page_shows_the_table_and_plays_the_worst_rollout(self):
        self.write(FRICTION.replace("15", "10") + SHIPPED.replace('"shipped"', json.dumps(ODD_NAME)))
        self.study("run")
        self.assertEqual([row["model"] for row in table()], ["'" + ODD_NAME] * 3)
        page = Path("out/report.html").read_text()
        self.assertIsNone(re.search(r"https?:|\bsrc=|\bhref=", page))
        Path("probe.html").write_text(page.replace("</body>", PROBE + "</body>"))
        off = ["gpu", "background-networking", "component-update", "sync", "quic"]
        command = [BROWSER, "--headless", "--no-first-run", "--user-data-dir=profile", *(f"--disable-{x}" for x in off)]
        command += ["--no-sandbox"] * (os.geteuid() == 0) + ["--dump-dom", Path("probe.html").resolve().as_uri()]
        dom = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=120)
        seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))

        self.assertEqual((seen["moves"], seen["time"]), (True, "frame 5, t = 0.05 s"))
        self.assertEqual(seen["names"], ["model", *[ODD_NAME] * 3])
        self.assertEqual(seen["legend"], ["training range", ODD_NAME, "no interaction"])
        runs = [json.loads(path.read_text()) for path in Path("out/evaluations").iterdir()]
        worst = max(trial["relative_error"] for run in runs for trial in run["per_trajectory"])
        self.assertEqual([title.split(":")[0] for title in seen["rollouts"]], [f"error {worst:.3f}"])

        ((start, end),) = seen["shaded"]  # the model knows 15 to 48 degrees
        self.assertEqual([start < x < end for x, _ in seen["dots"]], [False, True, False])
        errors, heights = [float(row["relative_error"]) for row in table()], [-y for _, y in seen["dots"]]
        self.assertEqual(*(sorted(range(3), key=values.__getitem__) for values in (errors, heights)))
        for (top, bottom), (_, y) in zip(seen["bars"], seen["dots"], strict=True):
            self.assertTrue(top < y < bottom)


if __name__ == "__main__":
    if BROWSER is None:
        skip_all("Chromium is not on PATH")
    unittest.main()
