"""The features of a message in its thread, and of a question paired with a later message.

Those that a status rests on come from one thread alone, so that its record is the same wherever it is made.
"""

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.marks.config import TEXT_OUTPUTS
from unsnarl.models.marks.table import MessageTable

FOLLOWERS = 16
"""How many later messages of its thread are paired with a question."""

_MAYBE_ASKS = 0.07
_ECHO_MESSAGES = 3
_PRIOR_MESSAGES = 3
_AROUND = 50
_USUAL_GAP = 5.0
"""In log seconds: what stands for the pause before the first message and after the last."""
_LONGEST_GAP_SECONDS = 86400


def message_features(table: MessageTable) -> dict[str, Array]:
    """The values of `MESSAGE`, each [rows]."""
    rows, guesses, parents = np.arange(len(table)), table.guesses, table.parents
    size = table.ends - table.firsts
    previous_own, next_own = _same_sender(table)
    from_others = (parents >= 0) & (table.senders != table.senders[parents])
    first_reply = np.full(len(table), -1)
    first_reply[parents[from_others][::-1]] = rows[from_others][::-1]
    values = {
        "length": table.sizes,
        "has_link": table.has("://"),
        "has_question_mark": table.has("?", "？"),
        "act_question": table.has_act("question"),
        "act_thanks": table.has_act("thanks"),
        "unhelpful": table.unhelpful,
        "addresses": table.names[1] >= 0,
        "bot": table.bots,
        "native": table.native,
        "confidence": table.confidences,
        "position": np.log1p(rows - table.firsts),
        "remaining": np.log(table.ends - rows),
        "thread_people": np.log(_thread_sum(table, previous_own < 0)),
        "replies": np.log1p(np.bincount(parents[from_others], minlength=len(table))),
        "native_replies": np.log1p(np.bincount(parents[from_others & table.native], minlength=len(table))),
        "parent_is_previous": (parents >= 0) & (parents == rows - 1),
        "answers_own_reply": (parents >= 0)
        & (parents[parents] >= 0)
        & (table.senders[parents[parents]] == table.senders),
    }
    for index, name in enumerate(TEXT_OUTPUTS):
        values[f"network_{name}"], values[f"grams_{name}"] = (
            table.logits[:, 0, index],
            table.logits[:, 1, index],
        )
        values[f"thread_{name}"] = _thread_sum(table, guesses[name]) / size
    for name in ("asks", "answers", "notable", "central"):
        values[f"earlier_{name}"], values[f"later_{name}"] = _running_maxima(table, guesses[name])
    neighbours = {
        "parent": parents,
        "root": np.where(rows > table.firsts, table.firsts, -1),
        "previous": np.where(rows > table.firsts, rows - 1, -1),
        "next": np.where(rows + 1 < table.ends, rows + 1, -1),
        "previous_own": previous_own,
        "next_own": next_own,
        "reply": first_reply,
    }
    for relation, others in neighbours.items():
        exists = others >= 0
        values[f"{relation}_exists"] = exists
        for name, value in _related(table, slice(None), others).items():
            values[f"{relation}_{name}"] = value * exists
    return values


def possible_questions(table: MessageTable) -> Ints:
    """The rows whose text leaves a chance that they ask."""
    return np.flatnonzero((table.guesses["asks"] > _MAYBE_ASKS) & ~table.bots)


def follower_rows(table: MessageTable, questions: Ints) -> tuple[Ints, Array]:
    """[questions, `FOLLOWERS`]: the rows that follow each question in its thread, and the mask of real ones.

    Direct replies come first, so that one which comes late in a long thread is not missed.
    """
    reach = np.arange(1, 8 * FOLLOWERS + 1)
    later = np.minimum(questions[:, None] + reach, len(table) - 1)
    real = questions[:, None] + reach < table.ends[questions, None]
    rank = np.where(real, reach - len(reach) * (table.parents[later] == questions[:, None]), 2 * len(reach))
    best = np.sort(np.argsort(rank, axis=1, kind="stable")[:, :FOLLOWERS], axis=1)
    return np.take_along_axis(later, best, 1), np.take_along_axis(real, best, 1)


def follower_features(table: MessageTable, questions: Ints, followers: Ints) -> dict[str, Array]:
    """The values of `FOLLOWER`, each [pairs]."""
    parents, senders = table.parents[followers], table.senders
    own_names, addressees = table.names
    related = _related(table, questions, followers)
    asks_before = np.concatenate([[0], np.cumsum(table.guesses["asks"], dtype=np.float64)])
    return {
        "same_sender": related["same_sender"],
        "gap": related["gap"],
        "similarity": related["similarity"],
        "distance": np.log(np.abs(followers - questions)),
        "unhelpful": table.unhelpful[followers],
        "is_reply": parents == questions,
        "is_native_reply": (parents == questions) & table.native[followers],
        "is_second_reply": (parents >= 0) & (table.parents[parents] == questions),
        "replies_to_asker": (parents >= 0) & (senders[parents] == senders[questions]),
        "replies_to_earlier": parents < questions,
        "addresses_asker": addressees[followers] == own_names[questions],
        "was_addressed": addressees[questions] == own_names[followers],
        "was_replied_to": (table.parents[questions] >= 0)
        & (senders[table.parents[questions]] == senders[followers]),
        "questions_between": np.log1p((asks_before[followers] - asks_before[questions + 1]).clip(0)),
    }


def chat_features(table: MessageTable) -> dict[str, Array]:
    """The values of `CHAT`, each [rows]. Unlike the others, they look across the threads of one group."""
    order = np.argsort(table.arrivals)
    places = np.argsort(order)
    before, after = order[(places - 1).clip(0)], order[(places + 1).clip(max=len(order) - 1)]
    is_followed = places < len(order) - 1
    guesses, senders = table.guesses, table.senders
    replies = np.bincount(table.parents[table.parents >= 0], minlength=len(table))
    in_order = table.vectors[order]
    echo = np.zeros(len(table), np.float32)
    for step in range(1, _ECHO_MESSAGES + 1):
        echo[:-step] = np.maximum(echo[:-step], np.einsum("ij,ij->i", in_order[:-step], in_order[step:]))

    def of_sender(values: Array) -> Array:
        """The mean of the sender's other messages, drawn towards the group's if they are few."""
        others = np.bincount(senders, values)[senders] - values
        mean: Array = (others + _PRIOR_MESSAGES * values.mean()) / (
            np.bincount(senders)[senders] - 1 + _PRIOR_MESSAGES
        )
        return mean

    def around(values: Array) -> Array:
        sums = np.append(0, np.cumsum(values[order], dtype=np.float64))
        first, end = (places - _AROUND).clip(0), (places + _AROUND).clip(max=len(table))
        mean: Array = (sums[end] - sums[first]) / (end - first)
        return mean

    return {
        f"sender_{name}": of_sender(guesses[name]) for name in ("asks", "answers", "notable", "noise")
    } | {
        "sender_replies": of_sender(replies.clip(max=5)),
        "chat_notable": around(guesses["notable"]),
        "chat_length": around(table.sizes) - table.sizes,
        "pause_before": np.where(places > 0, _gaps(table, slice(None), before), _USUAL_GAP),
        "pause_after": np.where(is_followed, _gaps(table, slice(None), after), _USUAL_GAP),
        "continues": (senders[before] == senders) & (places > 0),
        "continued": (senders[after] == senders) & is_followed,
        "notable_before": guesses["notable"][before] * (places > 0),
        "notable_after": guesses["notable"][after] * is_followed,
        "echo": echo[places],
    }


def _gaps(table: MessageTable, rows: Ints | slice, others: Ints) -> Array:
    gaps: Array = np.log1p(np.abs(table.seconds[others] - table.seconds[rows]).clip(max=_LONGEST_GAP_SECONDS))
    return gaps


def _related(table: MessageTable, rows: Ints | slice, others: Ints) -> dict[str, Array]:
    """What the other message is like, and how it stands to this one."""
    return {
        name: table.guesses[name][others] for name in ("asks", "answers", "settles", "notable", "starts")
    } | {
        "same_sender": table.senders[others] == table.senders[rows],
        "gap": _gaps(table, rows, others),
        "similarity": np.einsum("ij,ij->i", table.vectors[rows], table.vectors[others]),
        "length": table.sizes[others],
        "confidence": table.confidences[others],
    }


def _same_sender(table: MessageTable) -> tuple[Ints, Ints]:
    """The rows of the sender's previous and next message in the thread, or -1."""
    order = np.lexsort((table.senders, table.threads))
    earlier, later = order[:-1], order[1:]
    same = (table.senders[earlier] == table.senders[later]) & (table.threads[earlier] == table.threads[later])
    previous, following = np.full((2, len(table)), -1)
    previous[later[same]], following[earlier[same]] = earlier[same], later[same]
    return previous, following


def _thread_sum(table: MessageTable, values: Array) -> Array:
    sums: Array = np.bincount(table.threads, values)[table.threads]
    return sums


def _running_maxima(table: MessageTable, probabilities: Floats) -> tuple[Array, Array]:
    """The highest probability among the earlier, and among the later, messages of the thread."""
    # Lifting each thread above the one before keeps a running maximum from crossing between threads.
    lift = 2.0 * table.threads
    earlier = np.append(-2, np.maximum.accumulate(probabilities + lift)[:-1]) - lift
    later = np.append(np.maximum.accumulate((probabilities - lift)[::-1])[::-1][1:], -np.inf) + lift
    return earlier.clip(0), later.clip(0)
