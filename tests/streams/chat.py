"""Made-up chat, the same for the same seed."""

import random
from datetime import UTC, datetime, timedelta

from unsnarl.schema import Message

_ENGLISH = (
    "alice bob carol dave erin frank grace heidi",
    "wifi driver,docker image,backup script,python upgrade,release notes,disk quota,login page,team lunch",
    "how do I fix the {0} after {1} restarts?|the {0} keeps failing with error {1}|anyone tried the new {0}?"
    "|{2}: try reinstalling the {0} and read line {1} of the log|@{2} which version of the {0} is that?"
    "|{2}: thanks, the {0} works now|we should move the {0} to {1} o'clock|same here, {1} times this week",
)
_CHINESE = (
    "小明 小红 老王 阿强 丽丽 大刘 晓东 思思",
    "显卡驱动,数据库备份,周末聚餐,报销流程,登录页面,服务器磁盘,新版发布,公司年会",
    "请问{0}怎么弄？已经试了{1}次|{0}又出问题了，错误码{1}|有人了解{0}吗|@{2} 重新配置一下{0}，看第{1}行"
    "|@{2} 你说的{0}是哪个版本？|@{2} 谢谢，{0}搞定了|{0}改到{1}点吧|我也遇到过，这周{1}次了",
)


def chat(count, n_groups, seed=0, *, changes=True):
    """Interleaved groups, every fourth in Chinese, with native replies; with `changes`, all the kinds."""
    rng = random.Random(seed)
    said = [0] * n_groups
    time = datetime(2026, 3, 2, 9, tzinfo=UTC)
    for place in range(count):
        number = place % n_groups if place < n_groups or not changes else rng.randrange(n_groups)
        people, subjects, patterns = _CHINESE if number % 4 == 3 else _ENGLISH
        sender, other = rng.sample(people.split(), 2)
        subject = subjects.split(",")[(said[number] // 12 + rng.randrange(3)) % 8]
        text = rng.choice(patterns.split("|")).format(subject, rng.randrange(1, 500), other)
        time += timedelta(seconds=rng.expovariate(n_groups / 20))
        earlier = str(rng.randrange(max(0, said[number] - 60), said[number])) if said[number] else None
        common = {"group": f"group-{number}", "time": time}
        luck = rng.random() if changes and earlier else 1
        if luck < 0.01:
            yield Message(kind="edit", id=earlier, text=text, **common)
        elif luck < 0.02:
            yield Message(kind="delete", id=earlier, **common)
        elif luck < 0.021:
            yield Message(kind="forget", sender=sender, **common)
        else:
            kind = "notice" if luck < 0.03 else "message"
            reply_to = earlier if kind == "message" and rng.random() < 0.1 else None
            yield Message(
                kind=kind, id=str(said[number]), sender=sender, text=text, reply_to=reply_to, **common
            )
            said[number] += 1


def said(number, text, sender="ann", **more):
    """A message of the group `g`."""
    return Message(group="g", id=str(number), sender=sender, text=text, **more)
