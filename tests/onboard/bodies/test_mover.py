import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onboard.bodies.config import Motion
from onboard.bodies.driver import Reading
from onboard.bodies.mover import Mover, is_blocked
from onboard.config import load_config
from tests.onboard.rigs import DEPLOY

BODY = load_config(DEPLOY / "arduino.toml").body
STEP_S = 0.03


class Machine:
    def __init__(self):
        self.wheels_m_s, self.bumped, self.garbled = (0, 0), False, False
        self.joints_deg = dict.fromkeys(BODY.joints, 0.0)

    def drive(self, *wheels_m_s):
        self.wheels_m_s = wheels_m_s
        if self.garbled:
            raise ValueError

    def aim(self, joints_deg):
        self.joints_deg = dict(joints_deg)

    def sense(self):
        return Reading({"bump.left": self.bumped}, self.joints_deg, self.wheels_m_s)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([*BODY.motions, "bump", "halt"]), st.integers(1, 40)), max_size=30))
def test_no_run_of_orders_breaks_a_limit(events):
    machine = Machine()
    mover, now_s, ordered_s = Mover(machine, BODY), 0.0, 0.0
    for event, steps in events:
        if event == "bump":
            machine.bumped = not machine.bumped
        elif event == "halt":
            mover.halt()
        else:
            mover.begin(BODY.motions[event], now_s)
            ordered_s = now_s if event[0] == "body" else ordered_s
        for _ in range(steps):
            before_deg, now_s = machine.joints_deg, now_s + STEP_S
            mover.step(now_s)
            for name, joint in BODY.joints.items():
                assert joint.min_deg <= machine.joints_deg[name] <= joint.max_deg
                assert (
                    abs(machine.joints_deg[name] - before_deg[name]) < 1.001 * STEP_S * joint.max_speed_deg_s
                )
            assert not (machine.bumped and sum(machine.wheels_m_s) > 0)
            assert machine.wheels_m_s == (0, 0) or now_s - ordered_s < 1.001
            assert event != "halt" or (machine.wheels_m_s, machine.joints_deg) == ((0, 0), before_deg)
            assert all(-1 <= value <= 1 for value in mover.touch.values())


def test_wheels_whose_order_arrived_but_was_not_answered_are_still_stopped():
    machine = Machine()
    mover = Mover(machine, BODY)
    mover.begin(BODY.motions["body", "forward"], 0.0)
    machine.garbled = True
    with pytest.raises(ValueError):
        mover.step(0.1)
    machine.garbled = False
    mover.halt()
    mover.step(0.2)
    assert machine.wheels_m_s == (0, 0)


def test_each_switch_blocks_only_its_own_way():
    motions = [Motion(wheels_m_s=speeds) for speeds in [(0.1, 0.1), (-0.1, -0.1), (-0.1, 0.1), (0.0, 0.0)]]
    blocked = {
        name: [is_blocked(motion, {name: 1.0}) for motion in motions]
        for name in ("cliff.left", "bump.rear", "drop.left", "rein")
    }
    assert blocked == {
        "cliff.left": [True, False, False, False],
        "bump.rear": [False, True, False, False],
        "drop.left": [True, True, True, False],
        "rein": [False] * 4,
    }
