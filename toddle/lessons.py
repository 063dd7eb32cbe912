"""Scenes become showings. Every file is decoded, and so checked, before the first showing is played."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from protocols.base import AUDIO_RATE_HZ, Key
from protocols.errors import ToddleError
from toddle.media.kinds import kind_of
from toddle.scenes import Scene, find_scenes, stem_of
from toddle.script import FRAME_RATE_HZ, PICTURES_PER_HOLD, Showing
from toddle.spool import Spool, Ticket

_FRAMES_AT_ONCE = 10 * FRAME_RATE_HZ  # Of video in which nothing is said: bounds a showing's memory.
_ERRORS_LISTED = 20


@dataclass
class _Plan:
    """A showing whose pictures and sound are in the spool."""

    pictures: list[Ticket] = field(default_factory=list)
    video: list[Ticket] = field(default_factory=list)
    sound: Ticket | None = None
    speech: tuple[int, int] | None = None


class Lessons:
    """Decoded scenes. Use it in a `with` block.

    With the key "ask", actions and rewards are left out. `on_file` is called as each file has been read.
    """

    def __init__(
        self, scenes: Sequence[Scene], key: Key = "teach", on_file: Callable[[], None] = lambda: None
    ) -> None:
        self.scenes = scenes
        self.silent: list[Path] = []
        """Recordings and videos in which nothing is said."""
        self._key = key
        self._on_file = on_file
        self._errors: list[str] = []
        self._spool = Spool()
        self._plans = [self._plan(scene) for scene in scenes]
        if self._errors:
            self._spool.close()
            raise ToddleError("\n".join(self._errors))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(find_scenes(folder).scenes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def __len__(self) -> int:
        """The number of showings."""
        return sum(map(len, self._plans))

    @property
    def utterances(self) -> int:
        return sum(plan.sound is not None for plans in self._plans for plan in plans)

    def showings(self, seed: int) -> Iterator[Showing]:
        """Every showing, with each scene's spread evenly among the others'."""
        return (showing for _, showing in self.interleaved(seed))

    def interleaved(self, seed: int) -> Iterator[tuple[Scene, Showing]]:
        """`showings`, each with its scene. The order depends on the seed and on contents, never on names."""
        rng = np.random.default_rng(seed)
        places = []
        for index in sorted(range(len(self.scenes)), key=lambda index: _checksums(self._plans[index])):
            turns = _turns(self._plans[index])
            places += [((k + rng.random()) / len(turns), index, turn) for k, turn in enumerate(turns)]
        for _, index, turn in sorted(places, key=lambda place: place[0]):
            for plan in turn:
                yield self.scenes[index], self._showing(self.scenes[index], plan)

    def of_scene(self, index: int) -> Iterator[Showing]:
        return (self._showing(self.scenes[index], plan) for plan in self._plans[index])

    def _showing(self, scene: Scene, plan: _Plan) -> Showing:
        teaching = self._key == "teach"
        taught = teaching and plan.sound is not None
        return Showing(
            pictures=tuple(map(self._spool.get, plan.pictures)),
            video=tuple(map(self._spool.get, plan.video)),
            sound=np.frombuffer(self._spool.get(plan.sound) if plan.sound else b"", np.int16),
            speech=plan.speech,
            key="" if teaching and not taught else self._key,
            touch=scene.notes.touch,
            action=scene.notes.action if taught else None,
            reward=scene.notes.reward if taught else None,
        )

    def _plan(self, scene: Scene) -> list[_Plan]:
        photographs: dict[str, list[Ticket]] = defaultdict(list)
        played: list[tuple[str, list[_Plan]]] = []
        for path in scene.files:
            if len(self._errors) == _ERRORS_LISTED:
                break
            try:
                if kind_of(path) == "picture":
                    photographs[stem_of(path)].append(self._read_picture(path))
                else:
                    played.append((stem_of(path), self._read_recording(path, scene)))
            except ToddleError as error:
                self._errors.append(str(error))
            self._on_file()
        return _with_photographs(sorted(played, key=lambda file: _checksums(file[1])), photographs)

    def _read_picture(self, path: Path) -> Ticket:
        from toddle.media.pictures import read_picture

        return self._spool.put(read_picture(path))

    def _read_frames(self, path: Path) -> list[Ticket]:
        from toddle.media.video import read_frames

        return [self._spool.put(jpeg) for jpeg in read_frames(path, FRAME_RATE_HZ)]

    def _read_recording(self, path: Path, scene: Scene) -> list[_Plan]:
        """A plan for each clip, and for the stretches of video between them."""
        from toddle.clips import find_clips
        from toddle.media.sound import read_sound

        sound = read_sound(path)
        frames = self._read_frames(path) if kind_of(path) == "video" else []
        clips = find_clips(sound, whole_commands=self._key == "ask" or scene.notes.action is not None)
        if not clips:
            self.silent.append(path)
        plans, shown = [], 0
        for clip in clips:
            first, last = (round(edge * FRAME_RATE_HZ / AUDIO_RATE_HZ) for edge in (clip.start, clip.end))
            plans += _wordless_video(frames[shown:first])
            plans.append(
                _Plan(
                    video=frames[first:last] or frames[first : first + 1] or frames[-1:],
                    sound=self._spool.put(sound[clip.start : clip.end].tobytes()),
                    speech=(clip.speech_start - clip.start, clip.speech_end - clip.start),
                )
            )
            shown = last
        return plans + _wordless_video(frames[shown:])


def _wordless_video(frames: list[Ticket]) -> list[_Plan]:
    return [_Plan(video=frames[k : k + _FRAMES_AT_ONCE]) for k in range(0, len(frames), _FRAMES_AT_ONCE)]


def _with_photographs(played: list[tuple[str, list[_Plan]]], named: dict[str, list[Ticket]]) -> list[_Plan]:
    """Give every utterance something to see, and show every photograph."""
    plans = [plan for _, file_plans in played for plan in file_plans]
    spoken = [plan for plan in plans if plan.sound]
    everything = sorted(ticket for tickets in named.values() for ticket in tickets)
    namesakes: dict[str, list[_Plan]] = defaultdict(list)
    for stem, file_plans in played:
        namesakes[stem] += [plan for plan in file_plans if plan.sound]
    others = [ticket for stem, tickets in named.items() if not namesakes[stem] for ticket in tickets]
    for stem, tickets in named.items():
        if namesakes[stem]:  # A picture is used again only if there is no other.
            _share(sorted(tickets), namesakes[stem][: len(tickets) if others else None])
    blind = [plan for plan in spoken if not (plan.pictures or plan.video)]
    if others and spoken:
        _share(sorted(others), blind or spoken)
    elif blind:
        frames = [frame for plan in plans for frame in plan.video]
        step = max(FRAME_RATE_HZ // 2, len(frames) // (PICTURES_PER_HOLD * len(blind)) + 1)
        _share(everything[: len(blind)] or frames[::step], blind)
    unspoken = [] if spoken else everything
    for plan in spoken:
        unspoken += plan.pictures[PICTURES_PER_HOLD:]
        del plan.pictures[PICTURES_PER_HOLD:]
    starts = range(0, len(unspoken), PICTURES_PER_HOLD)
    return plans + [_Plan(pictures=unspoken[k : k + PICTURES_PER_HOLD]) for k in starts]


def _share(pictures: list[Ticket], plans: list[_Plan]) -> None:
    for k in range(max(len(pictures), len(plans)) if pictures else 0):
        plans[k % len(plans)].pictures.append(pictures[k % len(pictures)])


def _turns(plans: list[_Plan]) -> list[list[_Plan]]:
    """An utterance stays with the video that leads up to it, from which sight learns the background."""
    turns: list[list[_Plan]] = []
    for plan in plans:
        if turns and turns[-1][-1].video and not turns[-1][-1].sound:
            turns[-1].append(plan)
        else:
            turns.append([plan])
    return turns


def _checksums(plans: list[_Plan]) -> list[int]:
    return [
        ticket.checksum for plan in plans for ticket in (plan.sound, *plan.pictures, *plan.video) if ticket
    ]
