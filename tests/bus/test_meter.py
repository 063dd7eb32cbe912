import time

from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.hub import Hub
from bus.meter import Meter
from protocols.health import Health
from protocols.robot import Touch
from tests.wire import Heard, RawClient, on_loop, until


def test_gaps_count_for_each_sender_and_repeats_do_not():
    meter = Meter()
    for sender, sequence in [(1, 7), (2, 0), (1, 8), (1, 8), (1, 11), (2, 2), (1, 9)]:
        meter.follow(sender, sequence)
        meter.add(sequence / 100)
    flow = meter.read(2.0)
    assert (flow.rate_hz, flow.dropped, flow.latency_s) == (3.5, 3, 0.11)
    assert meter.read(1.0).rate_hz == 0


@on_loop
async def test_each_connection_and_the_hub_report_what_they_lost():
    heard = Heard()

    def reports(name, topic):
        return [h.flows[topic] for h in heard if h.name == name and topic in h.flows]

    with (
        Hub(ANY_FREE_PORT) as hub,
        Connection(hub.address, role="watcher", name="monitor", hears=[Health], on_message=heard) as monitor,
        Connection(
            hub.address, role="worker", name="slow", hears=[Touch], on_message=lambda _: time.sleep(0.02)
        ),
        RawClient(hub.address, "watcher", ["frame"]) as stuck,
        RawClient(hub.address, "robot") as robot,
    ):
        await monitor.joined(["slow"])
        await stuck.receive("roster")
        await robot.receive("roster")
        for sequence in (0, 5):
            robot.send("touch", {"boot": 1, "t_s": 0.0, "values": {}}, sequence)
        robot.send("touch", {"boot": 1}, 6)
        for _ in range(5):
            robot.send("frame", {"boot": 1, "t_s": 0.0, "jpeg": b""})
        await until(lambda: any(h.name == "slow" and h.refused == 1 for h in heard))
        await until(lambda: any(flow.dropped == 3 for flow in reports("hub", "frame")))
    assert reports("slow", "touch")[-1].dropped == 4
    assert max(flow.latency_s for flow in reports("slow", "touch")) >= 0.02
    assert max(flow.rate_hz for flow in reports("hub", "touch")) > 0
