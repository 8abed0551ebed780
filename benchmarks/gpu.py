"""The CUDA path beside the CPU's: whether the answers agree, and how fast they come.

python -m benchmarks.gpu CHAT.jsonl.gz
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from unsnarl import Engine, Event, Message, Settings
from unsnarl.exports import Source
from unsnarl.models.networks import load_network, tensors
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.corpus import Labelled
from unsnarl.models.reply.trainer import Trainer

N_WINDOWS = 8192


def annotate(messages: list[Message], settings: Settings) -> tuple[list[Event], float]:
    engine = Engine(settings)
    engine.feed({"group": "warm-up", "id": 0, "sender": "a", "text": "hello 你好"})
    started = time.perf_counter()
    return engine.feed_many(messages), len(messages) / (time.perf_counter() - started)


@torch.inference_mode()
def network_rate(messages: list[Message], device: str) -> float:
    """Windows a second through the draft and the ranker, with their inputs already on the device."""
    library = ModelRegistry(Settings(device=device))
    model = library.load("reply", ReplyConfig)
    network = load_network(model.config, model.weights).to(library.torch_device)
    trainer = Trainer(library, library.static, model.weights)
    places = trainer.add([Labelled(message, []) for message in messages[:N_WINDOWS]]).places
    trainer.link(network)
    pairs = trainer.features.pairs(places)
    states = network.arrival(*tensors(trainer.features.arrival(np.arange(places.max() + 1)), network))
    draft = tensors(pairs.draft_inputs, network)
    graph = [
        states[places],
        *tensors(trainer.features.graph(places, pairs, trainer.drafted(places)), network),
    ]
    times = []
    for _ in range(6):
        (network.draft(*draft).sum() + network.ranker(*graph).sum()).item()
        times.append(time.perf_counter())
    return len(places) / np.median(np.diff(times))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("chat", type=Path)
    parser.add_argument(
        "--device", default="cuda", choices=["cuda", "cpu"], help="cpu only checks this script"
    )
    given = parser.parse_args()
    messages = list(Source(given.chat))
    print(f"Reply network: {network_rate(messages, given.device):,.0f} windows/s")
    for profile in ("fast", "accurate"):
        expected, cpu_rate = annotate(messages, Settings(profile=profile, device="cpu"))
        found, rate = annotate(messages, Settings(profile=profile, device=given.device))
        pairs = list(zip(expected, found, strict=True))
        differing = sum(
            (a.parent, a.topic_shift, a.act) != (b.parent, b.topic_shift, b.act) for a, b in pairs
        )
        gap = max(abs(a.confidence - b.confidence) for a, b in pairs if a.confidence and a.parent == b.parent)
        print(f"{profile}: {rate:,.0f} messages/s, {rate / cpu_rate:.1f} times the CPU's rate")
        print(f"{profile}: {differing} of {len(pairs):,} answers differ; confidences by at most {gap:.5f}")


if __name__ == "__main__":
    main()
