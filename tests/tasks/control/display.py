"""A virtual display, with a mouse, a keyboard and a camera."""

import contextlib
import os
import shutil
import struct
import subprocess
import time

import numpy as np

MISSING = [program for program in ("Xvfb", "xdotool", "xwd") if not shutil.which(program)]


@contextlib.contextmanager
def virtual_display():
    """Sets DISPLAY, and gives the server's process."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "900x640x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
            yield server
        finally:
            server.terminate()


def xdotool(*arguments):
    return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True, check=False).stdout.strip()


def title():
    return xdotool("search", "--name", "^mote ", "getwindowname")


def screenshot():
    """[height, width, RGB]."""
    dump = subprocess.run(["xwd", "-root", "-silent"], capture_output=True, check=True).stdout
    header = struct.unpack(">25I", dump[:100])
    width, height, pixel_bytes, row_bytes = header[4], header[5], header[11] // 8, header[12]
    rows = np.frombuffer(dump[-height * row_bytes :], np.uint8).reshape(height, row_bytes)
    return rows[:, : width * pixel_bytes].reshape(height, width, pixel_bytes)[:, :, 2::-1].astype(int)


def body_pixels():
    """[K, 2]: x and y of what is red or orange, below the status."""
    picture = screenshot()
    picture[:60] = 0
    return np.argwhere(picture[:, :, 0] > picture[:, :, 2] + 40)[:, ::-1]


def wait_for(condition, what):
    """The limit only keeps a failure from hanging."""
    for _ in range(600):
        if condition():
            return
        time.sleep(0.2)
    raise AssertionError(f"waited in vain for {what}; the title is '{title()}'")
