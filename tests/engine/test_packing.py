"""Packing a group's older annotations changes nothing but its size."""

import random

import msgspec

from unsnarl.packing import BLOCK_SIZE, PackedDict
from unsnarl.window import remember


def test_a_packed_dict_behaves_as_a_plain_one_through_use_eviction_and_storage():
    rng = random.Random(0)
    plain, packed = {}, PackedDict(msgspec.json.decode, (), {})
    for number in range(3000):
        new = str(number if number < 1000 or number % 50 else number - 900)
        old = str(rng.randrange(max(0, number - 700), number + 1))
        for each in (plain, packed):
            if new not in each:
                remember(each, new, [number], 600)
            if number % 97 == 0 and (value := each.get(old)):
                value.append("changed")
        if number % 110 == 0:
            blocks, loose = packed.pack(None)
            assert len(loose) < 2 * BLOCK_SIZE
            packed = rng.choice([packed, PackedDict(msgspec.json.decode, blocks, loose)])
        if number % 1000 == 999:
            assert list(packed.items()) == list(plain.items())


def test_values_from_a_given_key_on_stay_the_same_objects():
    packed = PackedDict(msgspec.json.decode, (), {str(number): [number] for number in range(1000)})
    shared = packed["300"]
    blocks, loose = packed.pack("300")
    assert blocks and packed["300"] is loose["300"] is shared
