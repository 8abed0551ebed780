"""Features of the window as turns of speech: a turn is what one sender writes without a break.

They matter most in slow groups, where one remark is spread over several messages and hours pass between remarks.
The arrays are laid out as in `pairs`.
"""

import numpy as np

from unsnarl.models.arrays import Floats, Ints
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.reply.messages import Trait
from unsnarl.models.reply.pairs import MAX_AGE, Pairs, columns, newer

N_TURN_FEATURES = 30
_BREAK_SECONDS = 600
_LULL_SECONDS = 1800


def describe_turns(rows: FeatureCache, places: Ints, pairs: Pairs, spelling: Floats) -> Floats:
    """[windows, places, N_TURN_FEATURES]. `spelling` is the cosine of each message's grams with the new one's."""
    earlier, others = pairs.earlier, pairs.earlier & ~pairs.mine
    later = newer(places.shape[1])
    spelling = spelling * earlier
    asks, length, newcomer = (rows["traits"][places, at] for at in (Trait.ASKS, Trait.LENGTH, Trait.NEWCOMER))
    bulk = np.exp(4 * length) / 50

    seconds = rows["seconds"][places]
    silence = (
        np.clip(-np.diff(seconds, axis=1, prepend=seconds[:, :1]), 0, MAX_AGE).astype(np.float32) * earlier
    )
    pause = np.log1p(silence) / 5
    pace = pause.sum(axis=1, keepdims=True) / earlier.sum(axis=1, keepdims=True, dtype=np.float32).clip(1)
    changes = np.diff(pairs.sender, axis=1, prepend=pairs.sender[:, :1]) != 0
    turn = (changes | (silence > _BREAK_SECONDS)).cumsum(axis=1, dtype=np.float32)
    same_turn = (turn[:, :, None] == turn[:, None]).astype(np.float32)

    said = columns(earlier, asks * earlier, bulk, spelling, pairs.similarity.clip(0))
    in_turn, by_sender = same_turn @ said, pairs.same_sender @ said
    by_sender_since = (pairs.same_sender * later) @ said[..., 1:3]
    since = later @ columns(
        asks * others, others, bulk, silence > _LULL_SECONDS, pairs.is_latest, spelling * others, newcomer
    )
    place = np.arange(places.shape[1])
    rest_of_turn = place - same_turn.argmax(axis=2)
    counts = np.concatenate([in_turn, since, by_sender_since], axis=2)
    flags = columns(
        pause,
        np.maximum.accumulate(pause, axis=1),
        pace,
        np.log1p(silence.cumsum(axis=1)) / 4 - 1.25 * pace,
        np.log1p(turn) / 2,
        *(turn == number for number in range(3)),
        np.log1p(rest_of_turn, dtype=np.float32),
        np.log(np.maximum(in_turn[..., 0] - rest_of_turn, 1), dtype=np.float32),
        3 * spelling,
        1.5 * np.sqrt(spelling),
        3 * (spelling - spelling.max(axis=1, keepdims=True)),
        3 * np.maximum.accumulate(spelling, axis=1),
        3 * by_sender[..., 3] / np.maximum(by_sender[..., 0], 1),
        3 * (pairs.same_sender * spelling[..., None]).max(axis=1),
    )
    features: Floats = np.concatenate([flags, np.log1p(counts)], axis=2) * pairs.real[..., None]
    return features
