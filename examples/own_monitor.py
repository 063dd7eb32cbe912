"""Print each word that the robot hears and each thing that it does: python own_monitor.py [HOST:PORT]"""

import sys

from toddle import Client, messages

with Client(*sys.argv[1:]) as client:
    for message in client.subscribe(messages.Thought, messages.Action):
        if isinstance(message, messages.Action):
            print(f"{message.effector}: {message.name} ({message.cause})", flush=True)
        elif message.cause == "heard":
            print("heard", "something unknown" if message.concept is None else message.concept, flush=True)
