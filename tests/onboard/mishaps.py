"""Sets a real daemon driving an emulated body, and lets something go wrong."""

import asyncio
import signal
import time
from contextlib import ExitStack, suppress

import psutil

from bus.connection import Connection
from protocols.robot import Arm, Impose, Instruction, Status, Stop
from tests.onboard.firmware import FIRMWARE
from tests.onboard.rigs import Cable, Sent, example_body
from tests.toddle.live.processes import TODDLE, started, still_running
from tests.wire import until

STILL = (0, 0)
_SIGNALS = {"daemon SIGTERM": "SIGTERM", "daemon SIGKILL": "SIGKILL", "daemon segfault": "SIGSEGV"}
MISHAPS = (
    *("link cut", "hub killed", "worker killed", "emergency stop"),
    *_SIGNALS,
    *("daemon frozen", "motor process killed"),
)

_PEER = """
import asyncio, sys
from bus import connection, hub, loop
async def main():
    if sys.argv[1:]:
        await (peer := connection.Connection(sys.argv[1], role="associator", name="associator")).joined()
    else:
        peer = hub.Hub("127.0.0.1:0")
    print(getattr(peer, "address", ""), flush=True)
    await asyncio.Event().wait()
loop.run(main())
"""


async def time_to_stop_s(folder, body, mishap):
    """Also checks that nothing moves afterwards, although an order that has not expired may be waiting."""
    with ExitStack() as stack:
        hub = stack.enter_context(started("-c", _PEER, python=TODDLE[:1]))
        address = hub.stdout.readline().strip()
        worker = stack.enter_context(started("-c", _PEER, address, python=TODDLE[:1]))
        firmware = stack.enter_context(FIRMWARE[body](folder / "tty"))
        cable = stack.enter_context(Cable(address))
        (folder / "robot.toml").write_text(example_body(body, firmware.port))
        daemon = stack.enter_context(started("onboard", folder / "robot.toml", "--hub", cable.address))
        sent = Sent()
        teacher = Connection(address, role="teacher", name="t", hears=[Status], on_message=sent)
        stack.enter_context(teacher)

        def tell(signal):
            status = sent.of(Status)[-1]
            stamp = {"boot": status.boot, "t_s": status.t_s, "expires_s": status.t_s + 60}
            return teacher.command(Instruction(**stamp, signal=signal))

        await teacher.joined(["associator", "onboard"])
        await until(lambda: sent)
        while firmware.wheels_m_s == STILL:
            await tell(Arm(on=True))
            await tell(Impose(name="forward"))
            await asyncio.sleep(0.2)
        (motor,) = daemon.children()
        began_s = time.monotonic()
        match mishap:
            case "link cut":
                cable.stalled = True
            case "emergency stop":
                tell(Stop(on=True))
            case "daemon frozen":
                daemon.suspend()
                stack.callback(lambda: still_running([daemon]) and daemon.resume())
            case _ if mishap in _SIGNALS:
                daemon.send_signal(getattr(signal, _SIGNALS[mishap]))
            case _:
                {"hub killed": hub, "worker killed": worker, "motor process killed": motor}[mishap].kill()
        await until(lambda: firmware.wheels_m_s == STILL)
        stopped = firmware.changes[-1]

        if mishap in ("link cut", "daemon frozen", "emergency stop"):
            answer = tell(Impose(name="forward"))
            await asyncio.sleep(0.2)
            cable.stalled = False
            daemon.resume()
            assert await answer == ("stopped" if mishap == "emergency stop" else "expired")
        with suppress(psutil.NoSuchProcess):
            daemon.terminate()
        await until(lambda: not still_running([daemon, motor]))
        assert firmware.changes[-1] == stopped
        return stopped[0] - began_s
