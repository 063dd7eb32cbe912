"""The page in headless Chromium with 200 concepts: python -m benchmarks.monitor_page

The hub, the robot and the monitor are real. A stand-in for the workers lists the concepts, adds a lesson each
second, and sees another thing in each frame.
"""

import argparse
import asyncio
import shutil
from itertools import count

import numpy as np
from playwright.async_api import async_playwright

from benchmarks import monitor_rig as rig
from bus import loop
from bus.address import ANY_FREE_PORT
from bus.connection import Connection
from bus.loop import Every
from onboard.config import RobotConfig
from onboard.daemon import Daemon
from protocols.care import Card, Catalogue, Keepsakes, Peek
from protocols.codec import Envelope
from protocols.mind import Lesson, Matrix, Sighting, Thought
from protocols.robot import Frame
from protocols.topics import DEFAULT_ROBOT
from toddle.live.child import HUB
from toddle.live.crew import Crew
from toddle.room import teacher

SPAN_MS = 8000
TARGET_AGE_MS = 150

# At each of the screen's frames: the time since the last, and the age of the picture then on show.
WATCH = """(spanMs) => new Promise((resolve) => {
    const [gaps, ages, picture] = [[], [], document.getElementById("picture")];
    let first, last;
    requestAnimationFrame(function step(now) {
        if (last) gaps.push(now - last);
        [first, last] = [first ?? now, now];
        ages.push(Date.now() - 1000 * picture.dataset.capturedS);
        if (location.hash === "#concepts") scrollBy(0, 24);
        now - first < spanMs ? requestAnimationFrame(step) : resolve([gaps, ages]);
    });
})"""


class StandIn:
    def __init__(self, address: str, concepts: int) -> None:
        self._met = [10] * concepts
        self._crops = [showing.pictures[0] for _, showing in teacher.lessons(rounds=1)]
        self._turns = count()
        self.connection = Connection(
            address, role="worker", name="concepts", hears=[Peek, Frame], on_message=self._answer
        )

    def learn(self) -> None:
        self._met[concept := self._next_concept()] += 1
        self.connection.publish(
            Lesson(boot=0, t_s=0, learned=True, concept=concept, crop_jpeg=self._crops[0])
        )

    def _next_concept(self) -> int:
        return next(self._turns) % len(self._met)

    def _card(self, concept: int) -> Card:
        links = {"hearing": {concept: 10}, "sight": {10 * concept + view: 1 for view in range(10)}}
        return Card(concept=concept, name=f"thing {concept}", met=self._met[concept], links=links)

    def _answer(self, envelope: Envelope[Peek | Frame]) -> None:
        publish = self.connection.publish
        match envelope.body:
            case Peek(concept=None):
                publish(Catalogue(revision=0, cards=[*map(self._card, range(len(self._met)))]))
            case Peek(concept=concept):
                publish(Keepsakes(concept=concept, crops_jpeg=self._crops[concept % 3 :][:3], pcm=b""))
            case Frame(boot=boot, t_s=t_s):
                concept, stamp = self._next_concept(), {"boot": boot, "t_s": t_s, "key": ""}
                found = {"summary": Matrix.of(np.zeros(8)), "box": (0.2, 0.2, 0.8, 0.8)}
                publish(Sighting(**stamp, **found, states={10 * concept: 0.9}))
                publish(Thought(**stamp, cause="seen", concept=concept, beliefs={concept: 0.9}))


async def measure(concepts: int) -> None:
    with Crew(ANY_FREE_PORT, DEFAULT_ROBOT, None) as crew:
        await crew.start([HUB])
        brain = StandIn(crew.address, concepts)
        config = RobotConfig(hub=crew.address)
        with (
            brain.connection,
            Daemon(config, rig.DateClock(), speaker=None, body=None) as robot,
            rig.monitor(crew.address) as monitor,
        ):
            running = [asyncio.create_task(robot.sense([rig.Camera()])), Every(1.0, brain.learn)]
            await report(await rig.last_word_from(monitor), concepts)
            for each in running:
                each.cancel()


async def report(url: str, concepts: int) -> None:
    async with async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1360, "height": 860})
        await page.goto(url)
        await page.locator("#concept-count", has_text=str(concepts)).wait_for()
        await page.wait_for_timeout(2000)
        for view in ("now", "concepts", "inside", "health"):
            await page.click(f"nav a[href='#{view}']")
            gaps_ms, ages_ms = await page.evaluate(WATCH, SPAN_MS)
            rate_hz, slow_ms = 1000 / np.mean(gaps_ms), np.percentile(gaps_ms, 99)
            print(f"{view:9}{rate_hz:3.0f} frames/s; p99 {slow_ms:.0f} ms, longest {max(gaps_ms):.0f} ms")
            if view == "now":
                usual_ms, old_ms = np.percentile(ages_ms, [50, 99])
                print(f"{'':9}picture's age: median {usual_ms:.0f} ms, p99 {old_ms:.0f} ms", end=" ")
                print(f"(target: under {TARGET_AGE_MS})")
        await browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--concepts", type=int, default=200)
    loop.run(measure(parser.parse_args().concepts))


if __name__ == "__main__":
    main()
