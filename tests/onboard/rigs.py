"""Stand-ins for what lies around the real drivers: a sound server, a network camera and a cable."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import cv2

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from onboard.clock import MonotonicClock
from onboard.robot import Robot
from onboard.supervision import together
from protocols.robot import Audio, Frame, Status, Touch
from tests.toddle.live.processes import started
from tests.wire import Heard, until

DEPLOY = Path(__file__).parents[2] / "deploy"


def example_body(name, port):
    """The `[body]` of an example robot as TOML, on this port, with a `forward` that outlasts any test."""
    body = "[body]" + (DEPLOY / f"{name}.toml").read_text().partition("\n[body]")[2]
    body = re.sub(r"(?m)^(forward.*duration_s = )[\d.]+", r"\g<1>30", body)
    return re.sub(r"(?m)^port = .*", f'port = "{port}"', body) + "\n"


class Sent(Heard):
    def publish(self, message):
        self.append(message)
        return True

    @property
    def faults(self):
        return statuses[-1].faults if (statuses := self.of(Status)) else {}

    @property
    def touch(self):
        return touches[-1].values if (touches := self.of(Touch)) else {}


@asynccontextmanager
async def running(devices):
    """The robot with its live devices going, and all that it has sent."""
    clock, sent = MonotonicClock(), Sent()
    robot = Robot(1, clock, sent.publish, speaker=devices.speaker, body=devices.body, echo_s=0.3, hold_s=30)
    task = asyncio.create_task(together(device.run(robot, clock) for device in devices.live))
    try:
        yield robot, sent
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@asynccontextmanager
async def daemon_of(folder, toml):
    """`toddle onboard` with a hub: its process, a connection in the brain's place, and what that hears."""
    (folder / "robot.toml").write_text(toml)
    sent = Sent()
    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(
            hub.address, role="associator", name="a", hears=[Audio, Frame, Status], on_message=sent
        ) as brain,
        started("onboard", folder / "robot.toml", "--hub", hub.address) as daemon,
    ):
        await until(lambda: sent.of(Status))
        yield daemon, brain, sent
        daemon.terminate()
        output = await asyncio.to_thread(daemon.stdout.read)
        assert (daemon.wait(), "Traceback" in output) == (0, False), output


class SoundServer:
    """A PulseAudio of our own with one null sink, the room. The microphone hears all that is played in it.

    Processes that have `environment` see two ALSA devices: `default`, and `other`, which is the same.
    """

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pulse"))  # A socket's path must be short.
        self._socket = self.folder / "native"
        self._process = None
        (self.folder / "asound.conf").write_text("pcm.default { type pulse }\npcm.other { type pulse }\n")
        self.environment = {
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_COOKIE": str(self.folder / "cookie"),
            "ALSA_CONFIG_PATH": str(self.folder / "asound.conf"),
        }

    @staticmethod
    def lacking():
        """Why there can be none here, if so."""
        plugin = any(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so"))
        if not (find_spec("pyaudio") and shutil.which("pulseaudio") and shutil.which("pacat") and plugin):
            return "needs PyAudio, and the packages pulseaudio, pulseaudio-utils and libasound2-plugins"
        return ""

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()
        shutil.rmtree(self.folder)

    def plug(self):
        modules = [
            "module-null-sink sink_name=room rate=44100 channels=2 norewinds=1",
            f"module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        ]
        options = ["-n", "--exit-idle-time=-1", "--disable-shm", "--use-pid-file=no", "--realtime=no"]
        self._process = subprocess.Popen(
            ["pulseaudio", *options, *(f"--load={module}" for module in modules)],
            env={"PATH": os.environ["PATH"], "HOME": self.folder, "XDG_RUNTIME_DIR": self.folder},
            stderr=subprocess.DEVNULL,
        )
        while not self._socket.exists():
            assert self._process.poll() is None, "PulseAudio would not start"
            time.sleep(0.01)

    def unplug(self):
        self._process.kill()
        self._process.wait()
        self._socket.unlink(missing_ok=True)

    def play(self, samples):
        """Int16 at 16 kHz, with a column for each channel. Returns once it has been played."""
        command = ["pacat", "--rate=16000", f"--channels={samples.shape[1]}", "--latency-msec=200"]
        subprocess.run(command, input=samples.tobytes(), env=os.environ | self.environment, check=True)


class NetworkCamera:
    """Serves `jpeg`, or what `jpeg()` returns, as MJPEG on loopback."""

    def __init__(self, jpeg, rate_hz=20):
        self.jpeg = jpeg
        self.frozen = False
        self._rate_hz = rate_hz
        self._port = 0

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}/video"

    def plug(self):
        camera, self._unplugged = self, threading.Event()
        unplugged = self._unplugged

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                due_s = time.monotonic()
                with suppress(OSError):
                    while not unplugged.wait(max(0, due_s - time.monotonic())):
                        due_s += 1 / camera._rate_hz
                        if not camera.frozen:
                            jpeg = camera.jpeg() if callable(camera.jpeg) else camera.jpeg
                            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                            self.wfile.write(head.encode() + b"\r\n\r\n" + jpeg + b"\r\n")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()

    def unplug(self):
        self._unplugged.set()
        self._server.shutdown()
        self._server.server_close()


def jpeg_of(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()


class Cable:
    """A TCP relay to a hub. While `stalled` it holds all that it is given, as a fading Wi-Fi does.

    Its connections share `bytes_per_s` towards the hub.
    """

    def __init__(self, hub):
        self.stalled = False
        self.bytes_per_s = float("inf")
        self._hub = ("127.0.0.1", int(hub.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._free_s, self._turn = 0.0, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stalled = False
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._hub)
                for ends in ((near, far, True), (far, near, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, to_hub):
        with source, suppress(OSError):
            while data := source.recv(1500):
                while self.stalled:
                    time.sleep(0.005)
                if to_hub:
                    with self._turn:
                        due_s = max(self._free_s, time.monotonic()) + len(data) / self.bytes_per_s
                        self._free_s = due_s
                    time.sleep(max(0, due_s - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
