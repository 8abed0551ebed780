"""`python -m tests.streams.faulty worker ...`: a worker that meets the fault in UNSNARL_TEST_FAULT at an exact point.

A signal from outside lands in these narrow windows too rarely to test them. It signals its whole
process group, so start it in a session of its own.
"""

import os
import signal

from unsnarl.cli.main import main
from unsnarl.engine import Engine
from unsnarl.streams.annotate import AnnotateAgent
from unsnarl.streams.sender import Sender
from unsnarl.threads import Narrator

TRIGGER = "tripwire"


def _signal_before_sending(topic, number):
    send = Sender.send

    async def hesitant(self, records):
        if any(each.topic.endswith(topic) and TRIGGER.encode() in (each.value or b"") for each in records):
            Sender.send = send
            print("tripped", flush=True)
            os.killpg(0, number)
        return await send(self, records)

    Sender.send = hesitant


def _die_recovering():
    def redo(self, journal):
        os.killpg(0, signal.SIGKILL)

    AnnotateAgent.redo = redo


def _fail(owner, name, for_good=False):
    """Make a method raise on the trigger, after doing its work, so that what it changed stays changed."""
    method = getattr(owner, name)
    broken = False

    def failing(self, records, *rest):
        nonlocal broken
        result = method(self, records, *rest)
        for record in records:
            if broken or TRIGGER in record.text:
                broken = for_good
                raise ValueError(record.text)
        return result

    setattr(owner, name, failing)


FAULTS = {
    "die-before-publishing": lambda: _signal_before_sending(".annotated", signal.SIGKILL),
    "freeze-before-journalling": lambda: _signal_before_sending(".state", signal.SIGSTOP),
    "freeze-before-threads": lambda: _signal_before_sending(".threads", signal.SIGSTOP),
    "die-recovering": _die_recovering,
    "engine-fails-on-trigger": lambda: _fail(Engine, "feed_many"),
    "engine-breaks-on-trigger": lambda: _fail(Engine, "feed_many", for_good=True),
    "narrator-fails-on-trigger": lambda: _fail(Narrator, "records"),
}

# The worker's second process imports this module too, under another name.
if __name__ in ("__main__", "__mp_main__"):
    FAULTS[os.environ["UNSNARL_TEST_FAULT"]]()
if __name__ == "__main__":
    main()
