"""The monitor's HTTP and its socket, without a browser."""

import asyncio
import struct
from contextlib import asynccontextmanager

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

from bus.address import ANY_FREE_PORT
from protocols.errors import ToddleError
from tests.toddle.monitor.stage import wait_until
from tests.wire import on_loop
from toddle import Client
from toddle.monitor.access import Access
from toddle.monitor.hosting import hosted_monitor

PATHS = ["/", "/socket", "/metrics", "/static/x/main.js", "/lessons/1/crop.jpg", "/concepts/1/word.wav", "/x"]


def at(url, path):
    return URL(url).with_path(path).with_query(URL(url).query)


async def status_of(url, method="GET", **headers):
    async with aiohttp.request(method, url, headers=headers) as response:
        return response.status


@asynccontextmanager
async def socket_to(stage):
    async with aiohttp.ClientSession() as session, session.ws_connect(at(stage.url, "/socket")) as socket:
        yield socket


async def next_of(socket, name):
    """Reads as a page does, until the named part of the board comes, or a "picture"."""
    async with asyncio.timeout(30):
        while True:
            message = await socket.receive()
            content = {"picture": message.data} if isinstance(message.data, bytes) else message.json()
            await socket.send_json(
                {"id": 0, "order": {"type": "next", "of": "picture" if "picture" in content else "update"}}
            )
            if name in content:
                return content[name]


@on_loop
async def test_all_but_the_sign_of_life_needs_the_token(stage):
    url = URL(stage.url)
    assert url.host == "127.0.0.1"
    for query in ({}, {"token": ""}, {"token": "é" * 32}, {"token": url.query["token"][:-1]}):
        for path in PATHS:
            assert await status_of(url.with_path(path).with_query(query)) == 401
        assert await status_of(url.with_path("/stop").with_query(query), "POST") == 401
    assert await status_of(url) == 200
    assert await status_of(url.with_path("/metrics"), Authorization=f"Bearer {url.query['token']}") == 200
    assert await status_of(url.with_path(f"/static/{url.query['token']}/..%2Fserver.py", encoded=True)) == 404
    async with aiohttp.request("GET", url.with_path("/healthz")) as response:
        assert (response.status, await response.text()) == (200, "ok")


@on_loop
async def test_host_and_origin_are_checked_behind_a_mapped_port(stage):
    access = Access("a token/with+odd=characters", ["Pi.local"])
    async with hosted_monitor(stage.address, "toddle", open_browser=False, access=access) as url:
        for host in ("localhost:8080", "127.0.0.1:1", "[::1]:8080", "192.168.1.9", "pi.local:80"):
            assert await status_of(url, Host=host, Origin=f"http://{host}") == 200
        for host in ("rebound.example", "localhost.example", "127.0.0.1.example:80", "[", ""):
            assert await status_of(url, Host=host, Origin=f"http://{host}") == 403
        for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
            assert await status_of(url, Origin=origin) == 403
            assert await status_of(at(url, "/stop"), "POST", Origin=origin) == 403
        async with aiohttp.request("GET", url) as response:
            script = (await response.text()).split('<script type="module" src="')[1].split('"')[0]
        assert await status_of(URL(url).with_path(script, encoded=True)) == 200


@pytest.mark.parametrize("listen", ["7472", "127.0.0.1:x", "taken"])
@on_loop
async def test_a_bad_place_to_listen_is_named(stage, listen):
    listen = URL(stage.url).authority if listen == "taken" else listen
    with pytest.raises(ToddleError, match=f"cannot listen on '?{listen}"):
        async with hosted_monitor(ANY_FREE_PORT, "toddle", open_browser=False, listen=listen):
            pass


@on_loop
async def test_a_frozen_page_gets_no_backlog_and_holds_no_one_up(stage):
    async with socket_to(stage) as frozen, socket_to(stage) as lively:
        for _ in range(10):
            (latest_s,) = struct.unpack_from("<d", await next_of(lively, "picture"))
        await next_of(frozen, "picture")
        assert struct.unpack_from("<d", await next_of(frozen, "picture"))[0] >= latest_s


@on_loop
async def test_a_hold_lapses_when_its_page_freezes(stage):
    async with socket_to(stage) as socket:
        await socket.send_json({"id": 1, "order": {"type": "hold", "key": "teach"}})
        async with asyncio.timeout(20):  # The robot would let go by itself after 30 s.
            for key in ("teach", ""):
                while ((await next_of(socket, "state"))["status"] or {}).get("key") != key:
                    pass


@on_loop
async def test_a_bad_order_is_answered_and_nonsense_ends_the_socket(stage):
    async with socket_to(stage) as socket:
        for order, cause in [
            ({"type": "reward", "value": 7}, "<= 1"),
            ({"type": "dance"}, "dance"),
            ({"type": "prop", "group": "Show", "label": "cat"}, "no such button"),
        ]:
            await socket.send_json({"id": 5, "order": order})
            reply = await next_of(socket, "reply")
            assert (reply["id"], reply["done"], cause in reply["text"]) == (5, False, True)
        await socket.send_str("{")
        async for _ in socket:
            pass
    assert await status_of(stage.url) == 200


def test_a_stop_outlasts_a_restart_of_the_robot(stage):
    with Client(stage.address) as client:
        assert stage.loop.run(status_of(at(stage.url, "/stop"), "POST")) == 202
        first = wait_until(lambda: (status := client.status()).stopped and status)
        wait_until(lambda: client.status().t_s > first.t_s + 0.5)
        stage.stop_robot()
        stage.start_robot()
        wait_until(lambda: (status := client.status()).boot != first.boot and status.stopped)


def test_prometheus_can_read_the_metrics(stage):
    async def scrape():
        async with aiohttp.request("GET", at(stage.url, "/metrics")) as response:
            families = text_string_to_metric_families(await response.text())
        samples = [sample for family in families for sample in family.samples]
        assert all(sample.labels.pop("robot") == "toddle" for sample in samples)
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}

    wait_until(lambda: 15 < stage.loop.run(scrape()).get(("toddle_stream_rate_hertz", "audio"), 0) < 25)
    metrics = stage.loop.run(scrape())
    assert metrics["toddle_robot_up",] == metrics["toddle_process_up", "onboard"] == 1
    assert metrics["toddle_process_up", "sight"] == metrics["toddle_switch", "stopped"] == 0
    assert metrics["toddle_lessons_total", "true"] == 0
    stage.stop_robot()
    wait_until(lambda: stage.loop.run(scrape())["toddle_robot_up",] == 0)
