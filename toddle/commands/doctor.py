"""`toddle doctor`."""

import typer

from bus.address import DEFAULT_ADDRESS
from toddle.commands.onboard import Hub, RobotFile, RobotName


def doctor(config: RobotFile = None, hub: Hub = None, robot: RobotName = None) -> None:
    """List this computer's devices, try the robot's, and check the link.

    It names the fix for each failure. The speaker beeps, and no wheel turns. Stop the daemon first.
    """
    import logging

    from bus import loop
    from onboard.config import choose_config
    from toddle.doctor.inventory import inventory
    from toddle.doctor.link import try_link
    from toddle.doctor.trial import try_devices

    settings = choose_config(config, hub=hub, name=robot)
    logging.disable()  # The findings say it once.
    for heading, names in inventory().items():
        typer.echo("\n  ".join([f"{heading}:", *(names or ["none"])]))
    typer.echo(f"\nTrying {config or 'this computer'}:")
    findings = loop.run(try_devices(settings))
    findings += loop.run(try_link(settings, needed=bool(hub) or settings.hub != DEFAULT_ADDRESS))
    for finding in findings:
        typer.echo(str(finding))
    if any(finding.verdict == "FAIL" for finding in findings):
        raise typer.Exit(1)
