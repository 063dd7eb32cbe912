"""Turns motions into timed, speed-limited calls to a driver, and stops the wheels at a bump."""

from collections.abc import Mapping

from onboard.bodies.config import BodyConfig, Motion
from onboard.bodies.driver import BodyDriver, Reading

JOINT = "joint."

_STILL = (0.0, 0.0)
_REAR = ("bump.rear", "bump.back", "cliff.rear", "cliff.back")
_GUARDS = ("bump", "cliff", "drop")
_LONGEST_STEP_S = 0.1  # A late step must not make a joint jump.


def _pressed_guards(touch: Mapping[str, float]) -> set[str]:
    return {name for name, value in touch.items() if name.startswith(_GUARDS) and value >= 0.5}


def is_blocked(motion: Motion, touch: Mapping[str, float]) -> bool:
    """The robot may back away from what it touches, or turn on the spot, unless a wheel hangs free."""
    if motion.wheels_m_s in (None, _STILL):
        return False
    ahead = sum(motion.wheels_m_s or ())
    return any(
        name.startswith("drop") or (ahead < 0 if name.startswith(_REAR) else ahead > 0)
        for name in _pressed_guards(touch)
    )


class Mover:
    """Lasts for one opening of the port, so no motion outlives a break. It has no clock of its own."""

    def __init__(self, driver: BodyDriver, config: BodyConfig) -> None:
        self._driver = driver
        self._config = config
        self._reading = driver.sense()
        self._wheels_m_s = self._driven_m_s = _STILL
        self._until_s = self._stepped_s = 0.0
        self._aims_deg: dict[str, float] = {}
        self._goals_deg: dict[str, float] = {}

    def begin(self, motion: Motion, now_s: float) -> None:
        if is_blocked(motion, self._reading.touch):
            return
        if motion.wheels_m_s:
            self._wheels_m_s, self._until_s = motion.wheels_m_s, now_s + motion.duration_s
        elif not (motion.to_deg or motion.by_deg):
            self.halt()
        if motion.to_deg or motion.by_deg:
            middles_deg = dict.fromkeys(self._config.joints, 0.0)  # for joints that cannot be read
            self._aims_deg = middles_deg | dict(self._reading.joints_deg) | self._aims_deg
            from_deg = self._aims_deg | self._goals_deg
            goals_deg = motion.to_deg | {name: from_deg[name] + by for name, by in motion.by_deg.items()}
            for name, goal_deg in goals_deg.items():
                joint = self._config.joints[name]
                self._goals_deg[name] = max(joint.min_deg, min(goal_deg, joint.max_deg))

    def halt(self) -> None:
        self._wheels_m_s = _STILL
        self._goals_deg.clear()

    def step(self, now_s: float) -> None:
        """Move, and then sense. A stop that fails is sent again by the next step."""
        step_s, self._stepped_s = min(now_s - self._stepped_s, _LONGEST_STEP_S), now_s
        if now_s >= self._until_s:
            self._wheels_m_s = _STILL
        self._drive()
        self._aim(step_s)
        before, self._reading = self._reading, self._driver.sense()
        if _pressed_guards(self._reading.touch) - _pressed_guards(before.touch):
            self._wheels_m_s = _STILL
            self._drive()

    @property
    def touch(self) -> dict[str, float]:
        return _scaled(self._reading, self._config)

    def _drive(self) -> None:
        if self._wheels_m_s != _STILL:
            self._driven_m_s = self._wheels_m_s  # first: the order may arrive although its answer is lost
        if self._driven_m_s != _STILL:
            self._driver.drive(*self._wheels_m_s)
            self._driven_m_s = self._wheels_m_s

    def _aim(self, step_s: float) -> None:
        if not self._goals_deg:
            return
        for name, goal_deg in self._goals_deg.items():
            reach_deg = self._config.joints[name].max_speed_deg_s * step_s
            aim_deg = self._aims_deg[name]
            self._aims_deg[name] = max(aim_deg - reach_deg, min(goal_deg, aim_deg + reach_deg))
        self._driver.aim(self._aims_deg)
        self._goals_deg = {
            name: goal for name, goal in self._goals_deg.items() if goal != self._aims_deg[name]
        }


def _scaled(reading: Reading, config: BodyConfig) -> dict[str, float]:
    """Switches as they are, and proprioception as a share of its limit."""
    shares = {
        name: angle_deg / max(abs(joint.min_deg), abs(joint.max_deg))
        for name, angle_deg in reading.joints_deg.items()
        if (joint := config.joints.get(name))
    }
    for name, speed_m_s in zip(("left_wheel", "right_wheel"), reading.wheels_m_s or (), strict=False):
        shares[name] = speed_m_s / config.max_speed_m_s
    joints = {JOINT + name: round(max(-1.0, min(share, 1.0)), 3) for name, share in shares.items()}
    return {name: float(value) for name, value in reading.touch.items()} | joints
