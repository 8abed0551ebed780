"""Packing a group's older annotations changes nothing but its size."""

import random

import msgspec

from unsnarl.packing import BLOCK_SIZE, PackedDict
from unsnarl.window import remember


def test_a_packed_dict_behaves_as_a_plain_one_through_use_eviction_and_storage():
    rng = random.Random(0)
    plain, packed = {}, PackedDict(msgspec.json.decode, 600, (), {})
    for number in range(4000):
        new = str(number if number < 1000 or number % 50 else number - rng.randrange(590, 610))
        old = str(rng.randrange(max(0, number - 700), number + 1))
        assert (new in packed, packed.get(old)) == (new in plain, plain.get(old))
        for each in (plain, packed):
            if new not in each:
                remember(each, new, [number], 600)
            if number % 7 == 0 and old in each:
                each[old].append("changed")
        if number % 110 == 0 and not 2000 < number < 2900:
            blocks = packed.pack(None)
            assert len(packed.newest()) < 2 * BLOCK_SIZE
            packed = rng.choice([packed, PackedDict(msgspec.json.decode, 600, blocks, packed.newest())])
        if number % 300 == 0:
            assert packed.items() == list(plain.items())


def test_values_from_a_given_key_on_stay_the_same_objects():
    packed = PackedDict(msgspec.json.decode, 1000, (), {str(number): [number] for number in range(1000)})
    shared = packed["300"]
    assert packed.pack("300") and packed["300"] is shared
