"""Spare work stays out of a step, and is not starved by an endless run of them."""

import asyncio

from unsnarl.streams.turns import Turns


def test_spare_work_finishes_between_back_to_back_slow_steps():
    turns = Turns()
    in_step = False

    async def annotate():
        nonlocal in_step
        while True:
            async with turns.step():
                in_step = True
                await asyncio.sleep(0.05)
                in_step = False

    async def main():
        steps = asyncio.create_task(annotate())
        await asyncio.sleep(0)
        seen = [item async for item in turns.spare((number, in_step) for number in range(1000))]
        steps.cancel()
        return seen

    assert asyncio.run(main()) == [(number, False) for number in range(1000)]
