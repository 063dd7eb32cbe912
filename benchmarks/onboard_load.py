"""What the daemon costs: python -m benchmarks.onboard_load --data DIR

Targets, with two 640×480 MJPEG cameras at 15 frames a second and two microphones: under 15% of one core and
120 MB, and sound and a stereo frame on the bus within 1 s of the command. Needs PulseAudio, as the tests do.
"""

import argparse
import asyncio
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import psutil

from bus import loop
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from protocols.robot import Audio, Frame, Status
from tests.onboard.firmware import Roomba
from tests.onboard.rigs import NetworkCamera, Sent, SoundServer, example_body, jpeg_of
from tests.toddle.live.processes import started
from tests.wire import until

RATE_HZ = 15
ROBOT = """
camera = {{ kind = "opencv", device = "{}", right = "{}", rate_hz = {} }}
microphone = {{ kind = "portaudio", channels = 2 }}
speaker = {{ kind = "portaudio" }}
"""


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def measure(robot: Path, duration_s: float) -> bool:
    sent = Sent()
    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(hub.address, role="watcher", name="w", hears=[Audio, Frame, Status], on_message=sent),
    ):
        began_s = time.monotonic()
        with started("onboard", robot, "--hub", hub.address) as daemon:
            await until(lambda: sent.of(Audio) and any(frame.right_jpeg for frame in sent.of(Frame)))
            start_s, start_cpu_s = time.monotonic() - began_s, cpu_s([daemon])
            await asyncio.sleep(2)
            processes = [daemon, *daemon.children()]
            sent.clear()
            before_s = cpu_s(processes)
            await asyncio.sleep(duration_s)
            share = (cpu_s(processes) - before_s) / duration_s
            memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
            mapped = " ".join(region.path for region in daemon.memory_maps())
    pairs_hz = sum(bool(frame.right_jpeg) for frame in sent.of(Frame)) / duration_s
    heavy = [name for name in ("numba", "scipy") if f"/{name}/" in mapped]
    print(
        f"  {share:.1%} of a core, {memory_mb:.0f} MB resident, started in {start_s:.2f} s "
        f"({start_cpu_s:.2f} s of CPU), {pairs_hz:.1f} pairs a second, Numba or SciPy: {heavy or 'neither'}"
    )
    return share < 0.15 and memory_mb < 120 and start_s < 1 and pairs_hz > 0.95 * RATE_HZ and not heavy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has the Middlebury pair in stereo/")
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    if why := SoundServer.lacking():
        sys.exit(why)
    views = (arguments.data / "stereo" / f"motorcycle_{side}.png" for side in ("left", "right"))
    jpegs = [jpeg_of(cv2.resize(cv2.imread(str(view)), (640, 480))) for view in views]
    with (
        TemporaryDirectory() as folder,
        SoundServer() as sound,
        NetworkCamera(jpegs[0], RATE_HZ) as left,
        NetworkCamera(jpegs[1], RATE_HZ) as right,
    ):
        os.environ.update(sound.environment)
        robot, senses = Path(folder, "robot.toml"), ROBOT.format(left.url, right.url, RATE_HZ)
        print("Cameras and sound:")
        robot.write_text(senses)
        met = loop.run(measure(robot, arguments.seconds))
        print("With an iRobot body too, and its motor process counted:")
        with Roomba(Path(folder, "tty")) as firmware:
            robot.write_text(senses + example_body("irobot", firmware.port))
            loop.run(measure(robot, arguments.seconds))
    sys.exit(not met)


if __name__ == "__main__":
    main()
