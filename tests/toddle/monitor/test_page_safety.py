"""A real browser and a robot with no brain: the stop, the keys, and who may use the page."""

from contextlib import asynccontextmanager

import pytest
from aiohttp import test_utils, web

from bus.address import ANY_FREE_PORT
from bus.hub import Hub
from bus.keys import Grant, Keyring
from tests.toddle.monitor.stage import Stage, wait_until
from toddle import Client, messages

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def client(stage):
    with Client(stage.address) as client:
        yield client


def open_page(page, stage):
    page.goto(stage.url)
    expect(page.get_by_role("button", name="Hold to teach")).to_be_enabled()


def test_the_stop_holds_until_it_is_released(page, stage, client):
    open_page(page, stage)
    page.keyboard.press("w")
    expect(page.get_by_role("switch", name="Arm the wheels")).to_be_checked()
    page.locator("#stop").click()
    expect(page.locator("#stopped")).to_be_visible()
    page.keyboard.press("Escape")  # A second press is no release.
    assert client.impose("forward") == "stopped"
    page.reload()
    expect(page.locator("#stopped")).to_be_visible()
    page.keyboard.press("Shift+L")
    expect(page.locator("#stopped")).to_be_hidden()
    assert not client.status().stopped


def test_the_stop_works_when_the_rest_of_the_page_has_failed(page, stage, client):
    page.route("**/main.js", lambda route: route.abort())
    page.goto(stage.url)
    page.get_by_role("button", name="Stop").click()
    wait_until(lambda: client.status().stopped)


def test_the_stop_works_while_typing_and_when_requests_fail(page, stage, client):
    open_page(page, stage)
    page.route("**/stop?*", lambda route: route.abort())
    page.get_by_label("Another action").press("Escape")
    expect(page.locator("#stopped")).to_be_visible()
    expect(page.locator("#stop-failure")).to_be_hidden()


def test_a_stop_pressed_while_the_hub_is_away_arrives(page, stage, client):
    open_page(page, stage)
    stage.stop_hub()
    try:
        page.keyboard.press("Escape")
        expect(page.locator("#stopping")).to_be_visible()
        page.wait_for_timeout(3500)  # Longer than the bus resends a command.
    finally:
        stage.start_hub()
    expect(page.locator("#stopped")).to_be_visible()
    expect(page.locator("#stopping")).to_be_hidden()


@pytest.mark.parametrize("mishap", ["focus", "socket", "page"])
def test_a_held_key_is_let_go_when_the_page_loses_its(page, stage, client, mishap):
    page.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(url) { super(url); window.line = this; } }"
    )
    open_page(page, stage)
    page.keyboard.down("t")
    wait_until(lambda: client.status().key == "teach")
    if mishap == "page":
        page.close()
    else:
        page.evaluate("line.close()" if mishap == "socket" else "dispatchEvent(new Event('blur'))")
    wait_until(lambda: client.status().key == "", timeout_s=15)
    if mishap != "page":
        expect(page.locator(".held")).to_have_count(0)


def test_each_button_has_a_key(page, stage, client):
    open_page(page, stage)
    cues = client.subscribe(messages.Cue)
    keys = {
        "1": messages.Impose(name="forward"),
        "g": messages.Reward(value=1),
        "b": messages.Reward(value=-1),
        "r": messages.Press(name="rein", value=1),
        "e": messages.Press(name="pat", value=1),
        "w": messages.Arm(on=True),
        "m": messages.Mute(on=True),
        "p": messages.Pause(on=True),
        "x": messages.RewardMode(on=True),
        "a": messages.Hold(key="ask"),
    }
    for key, signal in keys.items():
        page.keyboard.down(key)
        assert cues.get(30).signal == signal
        page.keyboard.up(key)
    expect(page.locator("#touch")).to_contain_text("rein")
    page.keyboard.press("r")
    expect(page.locator("#touch")).not_to_contain_text("rein")


def test_the_page_says_what_is_gone(page, stage):
    open_page(page, stage)
    expect(page.locator("#trouble")).to_contain_text("hearing")
    stage.stop_robot()
    expect(page.locator("#link")).to_have_text("No robot")


def test_nothing_overflows_a_phone_and_nothing_comes_from_elsewhere(page, stage):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 340, "height": 640})
    open_page(page, stage)
    for view in ("Health", "Inside", "Concepts", "Now"):
        page.get_by_role("link", name=view).click()
        expect(page.locator(f"#view-{view.lower()} h2:visible").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Hold to teach")).to_be_in_viewport(ratio=1)
    assert {url.split("/")[2] for url in requested} == {stage.url.split("/")[2]}


@asynccontextmanager
async def another_site():
    async def blank(_):
        return web.Response(text="<p>Another site", content_type="text/html")

    app = web.Application()
    app.router.add_get("/", blank)
    async with test_utils.TestServer(app) as server:
        yield str(server.make_url("/"))


TRY_EVERYTHING = """async (url) => {
    const at = (path) => url.replace("/?", `/${path}?`);
    const loads = (tag, src) => new Promise((resolve) => document.body.append(Object.assign(
        document.createElement(tag), { src, onload: () => resolve(true), onerror: () => resolve(false) })));
    await fetch(at("stop"), { method: "POST", mode: "no-cors" }).catch(() => {});
    return {
        read: await fetch(at("metrics")).then((response) => response.ok, () => false),
        picture: await loads("img", at(`static/${url.split("=")[1]}/icon.svg`)),
        socket: await new Promise((resolve) => Object.assign(new WebSocket("ws" + at("socket").slice(4)),
            { onopen: () => resolve(true), onerror: () => resolve(false) })),
    };
}"""


def test_another_site_can_neither_read_nor_drive_it_even_with_the_token(page, stage, client):
    page.goto(stage.enter(another_site()))
    assert page.evaluate(TRY_EVERYTHING, stage.url) == {"read": False, "picture": False, "socket": False}
    page.set_content(f"<iframe src='{stage.url}'></iframe><a href='{stage.url}'>Monitor</a>")
    assert page.frames[1].locator("#stop").count() == 0
    assert not client.status().stopped
    # The same script succeeds on the page itself, which a link may open.
    page.get_by_role("link").click()
    expect(page.locator("#stop")).to_be_visible()
    assert page.evaluate(TRY_EVERYTHING, stage.url) == {"read": True, "picture": True, "socket": True}
    wait_until(lambda: client.status().stopped)


def test_with_a_watching_key_the_page_watches_and_says_so(page, tmp_path, monkeypatch):
    class Locked(Stage):
        def start_hub(self):
            monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / "hub"))
            self._hub = self.loop.call(lambda: Hub(ANY_FREE_PORT, locked=True))
            self.address = self._hub.address
            kinds = ("robot", "watcher")
            tickets = [Keyring().enrol(Grant(kind, kind, "toddle"), self.address) for kind in kinds]
            monkeypatch.setenv("TODDLE_KEYS", str(tmp_path / "guest"))
            for ticket in tickets:
                Keyring().keep(ticket)

    with Locked() as stage:
        page.goto(stage.url)
        expect(page.locator("#read-only")).to_contain_text("can only watch")
        expect(page.get_by_text("No picture", exact=True)).to_be_hidden()
        expect(page.get_by_role("button", name="Hold to teach")).to_be_disabled()
        page.keyboard.press("Escape")
        expect(page.locator("#stop-failure")).to_contain_text("may only watch")
