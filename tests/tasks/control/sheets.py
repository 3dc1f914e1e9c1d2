"""What the tests of `control` share."""

from pathlib import Path

from harness import ROOT

CLOTH = ROOT / "data/models/cloth.safetensors"
ELASTIC = ROOT / "data/models/elastic.safetensors"
LYING = ROOT / "examples/lying_cloth.toml"


def sheet(side, extra="", floor=True, gravity=-9.81):
    """Writes a scene with a square sheet of side² vertices, whose last is at the highest x and z."""
    width = 0.03 * (side - 1)
    plane = '[[obstacle]]\nshape = "plane"\nnormal = [0, 1, 0]\nwidth = 1.5\n'
    Path("sheet.toml").write_text(
        f'frames = 10\nframe_dt = 0.02\nspacing = 0.03\ngravity = [0, {gravity}, 0]\n[material]\nkind = "cloth"\n'
        f'[[body]]\nshape = "sheet"\nwidth = {width}\ndepth = {width}\ncenter = [0, 0.015, 0]\n{extra}\n{plane * floor}'
    )
    return "sheet.toml"
