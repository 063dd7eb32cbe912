"""Tries the link to the hub, with the robot's own role and key."""

import asyncio
import socket
from urllib.parse import urlsplit

from bus.address import endpoint, is_loopback, reachable
from bus.connection import VIDEO_SUFFIX, Connection
from onboard.config import RobotConfig
from onboard.settings import SETTINGS
from protocols.errors import ToddleError
from toddle.doctor.finding import Finding

_NAME = "doctor"
_PATIENCE_S = 5.0
_LOOKS, _LOOK_S = 100, 0.02


async def try_link(config: RobotConfig, *, needed: bool) -> list[Finding]:
    """Unless it is `needed`, a hub that is not there is no failure."""
    hub = config.hub
    if why := await asyncio.to_thread(_unreachable, hub):
        if needed:
            return [Finding("FAIL", "link", why)]
        return [Finding("note", "link", f"no hub is running at {hub}. `toddle run` starts its own")]
    try:
        with Connection(hub, role="robot", name=_NAME, robot=config.name) as connection:
            await asyncio.wait_for(connection.joined(), _PATIENCE_S)
            others = sorted(
                {name for name in connection.members if name != _NAME and not name.endswith(VIDEO_SUFFIX)}
            )
            quiet_s = 0.0
            for _ in range(_LOOKS):
                await asyncio.sleep(_LOOK_S)
                quiet_s = max(quiet_s, connection.quiet_s)
    except ToddleError as error:
        return [Finding("FAIL", "link", str(error))]
    except TimeoutError:
        return [Finding("FAIL", "link", f"what listens at {hub} does not answer as a hub. Check the port")]
    findings = [
        Finding(
            "ok",
            "link",
            f"the hub at {hub} admits {config.name}. Also there: {', '.join(others) or 'no one'}",
        )
    ]
    if "concepts" not in others:
        findings.append(
            Finding("note", "link", f"no brain is there. Run `toddle brain --robot {config.name}`")
        )
    if quiet_s > SETTINGS.silence_s:
        stall = f"it stalled for {quiet_s:.1f} s, which would stop the wheels"
        findings.append(
            Finding("note", "link", f"{stall}. Move nearer, or run `iw wlan0 set power_save off`")
        )
    return findings


def _unreachable(hub: str) -> str:
    """Why no TCP connection can be made. ZeroMQ only keeps trying, and does not say."""
    where = urlsplit(endpoint(reachable(hub)))
    try:
        socket.create_connection((where.hostname, where.port or 0), _PATIENCE_S).close()
    except socket.gaierror:
        return f"no computer is called {where.hostname}. Check the name, or use its IP address"
    except ConnectionRefusedError:
        listen = hub if is_loopback(hub) else f"0.0.0.0:{where.port}"
        return f"nothing listens at {hub}. Run `toddle brain --hub {listen}` there"
    except OSError as error:
        return f"{hub} cannot be reached ({error}). Check the network, and that computer's firewall"
    return ""
