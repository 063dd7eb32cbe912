"""The monitor's tunable numbers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MonitorSettings:
    tick_s: float = 0.1
    """How often the present is sampled: quick enough to look live, however fast the streams run."""
    trace_ticks: int = 300
    """The history of sound and posteriors that a page gets when it opens."""
    states_per_tick: int = 4
    """The likeliest states of each model are traced. The rest would be too faint to see."""
    steady_ticks: int = 3
    """A view is reported once it has lasted this long, so that a flicker is not news."""
    gone_s: float = 2.0
    """Silence after which the robot or a stream counts as gone: ten missed reports of its status."""
    events: int = 60
    lessons: int = 24
    """The latest lessons, whose crops and clips are held in memory."""
    curve_lessons: int = 2000
    """More points than the learning curve has pixels."""
    lesson_wait_s: float = 1.5
    """After the teach key is released, hearing has reported every utterance within this time."""
    answer_wait_s: float = 8.0
    """For a lesson, an edit or a concept's pictures: a large regrouping on a busy machine."""
    resend_s: float = 0.5
    """Between tries of an edit or a peek, and so the most often that one monitor asks for the catalogue."""
    refresh_s: float = 10.0
    """The associator's levels mature with age alone, so they are asked for this often anyway."""
    keepsakes: int = 256
    """Concepts whose pictures and word are held in memory, at about 50 kB each."""
    signal_life_s: float = 1.0
    """A signal that arrives later than this would be tied to the wrong word."""
    hold_life_s: float = 2.0
    """A page that does not renew its hold on a key for this long is taken to have let go."""
    pages: int = 64
    orders_per_page: int = 64
    """Unanswered at one time. The stop, and letting go of a key, are never refused."""
    order_bytes: int = 8192
    shortest_token: int = 16


SETTINGS = MonitorSettings()
