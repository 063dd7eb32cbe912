"""The monitor in a terminal, or as JSON lines."""

import sys
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from typing import Any

import msgspec
from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from toddle.monitor.observer import Observer

_EVENTS_SHOWN = 10
_CONCEPTS_SHOWN = 12
_REDRAW_S = 0.2
_METER_CELLS, _METER_FLOOR_DB = 30, -70
_SWITCHES = {"muted": "muted", "armed": "wheels armed", "paused": "paused", "reward_mode": "reward mode"}


async def follow(address: str, robot: str) -> None:
    """Until cancelled."""
    with Observer(address, robot) as observer:
        await (_draw if sys.stdout.isatty() else _print_lines)(_updates(observer))


async def _updates(observer: Observer) -> AsyncIterator[dict[str, Any]]:
    version = 0
    while True:
        version, changes = await observer.board.changes(version)
        yield changes


async def _print_lines(updates: AsyncIterator[dict[str, Any]]) -> None:
    async for changes in updates:
        lines, now = [], round(time.time(), 3)
        if "state" in changes:
            lines.append({"event": "state", "time": now, **changes["state"]})
        if "concepts" in changes:
            cards = changes["concepts"]["cards"]
            concepts = [{"concept": card.concept, "name": card.name, "met": card.met} for card in cards]
            lines.append({"event": "concepts", "time": now, "concepts": concepts})
        if lines := lines + changes.get("events", []):
            sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(lines))
            sys.stdout.buffer.flush()


async def _draw(updates: AsyncIterator[dict[str, Any]]) -> None:
    shown: dict[str, Any] = {}
    events: deque[dict[str, Any]] = deque(maxlen=_EVENTS_SHOWN)
    drawn_s = 0.0
    with Live(auto_refresh=False) as live:
        async for changes in updates:
            shown |= changes
            events += changes.get("events", [])
            if "state" in shown and time.monotonic() - drawn_s > _REDRAW_S:
                drawn_s = time.monotonic()
                live.update(Group(_summary(shown), Text(), *map(_event, reversed(events))), refresh=True)


def _summary(shown: dict[str, Any]) -> Table:
    state, now, status = shown["state"], shown["now"], shown["state"]["status"] or {}
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim")
    switches = [label for name, label in _SWITCHES.items() if status.get(name)]
    table.add_row("Robot", _plain([f"{state['robot']} at {state['hub']}", *switches], "bold"))
    for trouble in ["EMERGENCY STOP"] * status.get("stopped", False) + state["trouble"]:
        table.add_row("", _plain([trouble], "bold red"))
    for label, cause in (("Sees", "seen"), ("Heard", "heard"), ("Senses", "sensed")):
        if thought := now[cause]:
            sure = "" if thought["belief"] is None else f" ({thought['belief']:.0%})"
            table.add_row(label, _plain([thought["text"] + sure]))
    level_db = shown["trace"][-1]["level_db"]
    cells = round(_METER_CELLS * max(0.0, 1 - level_db / _METER_FLOOR_DB))
    table.add_row("Sound", _plain([f"{'#' * cells:.<{_METER_CELLS}} {level_db} dB"]))
    if now["touch"]:
        table.add_row("Touch", _plain(f"{name} {value:g}" for name, value in now["touch"].items()))
    if "concepts" in shown:
        cards = sorted(shown["concepts"]["cards"], key=lambda card: -card.met)
        names = [f"{card.name or f'concept {card.concept}'} ×{card.met}" for card in cards[:_CONCEPTS_SHOWN]]
        table.add_row(f"Concepts ({len(cards)})", _plain(names or ["none yet: show a thing and name it"]))
    streams = (each for each in shown["health"]["streams"] if each["name"] in ("audio", "frame"))
    rates = (f"{each['name']} {each['rate_hz']:.0f}/s ({each['dropped']} dropped)" for each in streams)
    table.add_row("Streams", _plain(rates))
    return table


def _event(event: dict[str, Any]) -> Text:
    why = f" ({event['why']})" if "why" in event else ""
    return _plain([f"{time.strftime('%X', time.localtime(event['time']))}  {event['text']}{why}"])


def _plain(parts: Iterable[str], style: str = "") -> Text:
    """Names come from other people: neither markup nor an escape sequence in one may take effect."""
    return Text("".join(each if each.isprintable() else "?" for each in ", ".join(parts)), style)
