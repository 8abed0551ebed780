"""Interleaved conversations, as (who, text, the line that it answers), and what must be said about them."""

import re

ENGLISH = [
    ("annika", "how do I mount an NTFS partition with write access?", None),
    ("bertil", "my printer jams on every duplex page, does anyone know why the printer does that?", None),
    ("carmen", "annika: install ntfs-3g and mount the NTFS partition with the rw option", 0),
    ("dmitri", "bertil: the duplex roller of that printer gets dusty, clean the roller with alcohol", 1),
    ("annika", "carmen: thanks, that worked, the NTFS partition is writable now", 2),
    ("bertil", "dmitri: I will clean the printer roller tonight", 3),
    ("emeka", "does anyone know how to renew an expired letsencrypt certificate with certbot?", None),
]
CHINESE = [
    ("annika", "请问显卡驱动安装失败怎么解决？", None),
    ("bertil", "周末去哪里吃火锅比较好？", None),
    ("carmen", "@annika 先卸载旧的显卡驱动，再重新安装官方驱动", 0),
    ("dmitri", "@bertil 春熙路那家火锅店不错，记得提前订位", 1),
    ("annika", "@carmen 谢谢，显卡驱动的问题解决了", 2),
]


def threads_in(answer):
    """Each thread of an answer, by number: its heading and whatever follows."""
    parts = re.split(r"(?:^|\| )#(\d+) ", answer, flags=re.MULTILINE)
    threads = {}
    for number, text in zip(map(int, parts[1::2]), parts[2::2], strict=True):
        threads[number] = threads.get(number, "") + text
    return threads


def check_untangled(stage, chat):
    """After `ENGLISH`, the three main commands are right."""
    threads = threads_in(stage.ask(chat, "emeka", "threads").lower())
    assert sorted(threads) == [1, 2, 3], threads
    assert "3 messages · annika, carmen · resolved" in threads[1]
    assert re.search("3 messages · bertil, dmitri · (answered|resolved)", threads[2])
    assert "1 message · emeka · unanswered" in threads[3]

    summary = threads_in(stage.ask(chat, "emeka", "summary 100"))
    assert sorted(summary) == [1, 2, 3], summary
    for number, text in summary.items():
        subjects = [word in text.lower() for word in ("ntfs", "printer", "certificate")]
        assert subjects == [number == 1, number == 2, number == 3], summary

    unanswered = threads_in(stage.ask(chat, "emeka", "unanswered"))
    assert list(unanswered) == [3]
    assert ENGLISH[-1][1] in unanswered[3]
