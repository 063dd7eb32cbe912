"""The monitor's HTTP routes."""

import io
import wave
from pathlib import Path
from urllib.parse import quote

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from protocols.base import AUDIO_RATE_HZ
from protocols.care import Keepsakes
from protocols.errors import ToddleError
from protocols.mind import Lesson
from toddle.monitor.access import ALIVE_PATH, Access
from toddle.monitor.controls import Controls
from toddle.monitor.metrics import Metrics
from toddle.monitor.observer import Observer
from toddle.monitor.pages import Pages

_STATIC = Path(__file__).parent / "static"
# Stated here because Windows takes them from its registry, where .js is often plain text.
_CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_NUMBER = r"{number:[0-9]{1,19}}"


def make_app(observer: Observer, controls: Controls, access: Access) -> web.Application:
    pages = Pages(observer, controls)
    assets = {path.name: path for path in _STATIC.iterdir() if path.suffix in _CONTENT_TYPES}

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def index(_: web.Request) -> web.Response:
        html = (_STATIC / "index.html").read_text("utf-8").replace("$token", quote(access.token, safe=""))
        return web.Response(text=html, content_type="text/html")

    async def asset(request: web.Request) -> web.Response:
        if not (path := assets.get(request.match_info["name"])):
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_CONTENT_TYPES[path.suffix], charset="utf-8")

    async def stop(_: web.Request) -> web.Response:
        controls.stop()
        return web.Response(status=202, text="The stop will be sent until the robot has it.")

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(Metrics(observer, len(pages)))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def keepsakes_of(request: web.Request) -> Keepsakes:
        return await observer.library.keepsakes(int(request.match_info["number"]))

    async def pictures(request: web.Request) -> web.Response:
        crops = (await keepsakes_of(request)).crops_jpeg
        return web.Response(body=msgspec.json.encode(crops), content_type="application/json")

    async def word(request: web.Request) -> web.Response:
        return _sound((await keepsakes_of(request)).pcm)

    def lesson_of(request: web.Request) -> Lesson:
        if not (lesson := observer.lessons.find(int(request.match_info["number"]))):
            raise web.HTTPNotFound
        return lesson

    async def crop(request: web.Request) -> web.Response:
        return web.Response(body=lesson_of(request).crop_jpeg, content_type="image/jpeg")

    async def clip(request: web.Request) -> web.Response:
        return _sound(lesson_of(request).pcm)

    async def hang_up(_: web.Application) -> None:
        pages.hang_up()

    app = web.Application(middlewares=[_explain])
    access.guard(app)
    app.on_shutdown.append(hang_up)
    app.add_routes(
        [
            web.get(ALIVE_PATH, alive),
            web.get("/", index),
            # With the token in the path, a module's relative imports carry it too.
            web.get("/static/{token}/{name}", asset),
            web.get("/socket", pages.serve),
            web.post("/stop", stop),
            web.get("/metrics", metrics),
            web.get(f"/concepts/{_NUMBER}/pictures", pictures),
            web.get(f"/concepts/{_NUMBER}/word.wav", word),
            web.get(f"/lessons/{_NUMBER}/crop.jpg", crop),
            web.get(f"/lessons/{_NUMBER}/clip.wav", clip),
        ]
    )
    return app


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ToddleError as error:
        raise web.HTTPConflict(text=str(error)) from None


def _sound(pcm: bytes) -> web.Response:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, AUDIO_RATE_HZ, 0, "NONE", ""))
        file.writeframes(pcm)
    return web.Response(body=buffer.getvalue(), content_type="audio/wav")
