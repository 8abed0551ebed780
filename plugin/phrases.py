"""All that the bot says in its own words, in English and Chinese. `{p}` is the command prefix."""

from dataclasses import dataclass

from unsnarl.plugin.adapters.base import Line
from unsnarl.plugin.layout import Response
from unsnarl.threads.wording import Language

_PHRASES: dict[str, tuple[str, str]] = {
    "threads": ("Being discussed ({p}thread NUMBER shows one):", "正在讨论（{p}对话 编号 可查看全文）："),
    "no threads": ("Nothing has been said here that I still keep.", "这里还没有保存的消息。"),
    "which thread": (
        "Reply to a message with {p}thread, or give a number from {p}threads.",
        "请回复一条消息并发送 {p}对话，或给出 {p}对话列表 中的编号。",
    ),
    "no such thread": ("I have no such thread; see {p}threads.", "没有这个对话，请查看 {p}对话列表。"),
    "next page": (
        "Page {page} of {pages}. Next: {p}thread {number} {next}",
        "第 {page}/{pages} 页。下一页：{p}对话 {number} {next}",
    ),
    "summary": ("Summary of {messages}, {period}", "总结：{messages}，{period}"),
    "missed": ("Since you last spoke: {messages}, {period}", "你上次发言之后：{messages}，{period}"),
    "digest": ("Daily digest: {messages}, {period}", "每日总结：{messages}，{period}"),
    "nothing missed": (
        "Nothing new since you last spoke. Try {p}summary 100 or {p}summary today.",
        "你上次发言之后没有新消息。可以试试 {p}总结 100 或 {p}总结 今天。",
    ),
    "nothing": ("No messages match that.", "没有符合条件的消息。"),
    "which scope": (
        "Give a count, a period or a person, as in {p}summary 100, 3h, today or @name.",
        "请给出条数、时间或成员，例如 {p}总结 100、3小时、今天 或 @某人。",
    ),
    "which period": (
        "Give a count or a period, such as 100, 3h or today.",
        "请给出条数或时间，例如 100、3小时、今天。",
    ),
    "unanswered": ("Still unanswered:", "还没有人回答："),
    "all answered": ("No question is waiting for an answer.", "没有待回答的问题。"),
    "topics": ("Topics:", "话题："),
    "tags": ("Tags ({p}tag NAME lists the threads):", "标签（{p}标签 名称 可查看对话）："),
    "no tags": ("No thread has a tag yet. Try {p}topics.", "还没有对话带标签。可以试试 {p}话题。"),
    "tagged": ("Latest threads with that tag:", "带此标签的最新对话："),
    "no such tag": ("No thread has that tag; see {p}tags.", "没有对话带此标签，请查看 {p}标签列表。"),
    "found": ("Newest matches:", "最新的搜索结果："),
    "which words": (
        "Give the words to look for, as in {p}search wifi driver.",
        "请给出关键词，例如 {p}搜索 驱动。",
    ),
    "digest on": ("The digest goes out daily at {time} ({zone}).", "每天 {time}（{zone}）发送总结。"),
    "digest off": (
        "No digest is scheduled. An admin can set one: {p}digest 21:00 Europe/Berlin",
        "没有定时总结。管理员可以设置：{p}日报 21:00 Asia/Shanghai",
    ),
    "which time": (
        "Give a time and perhaps a zone, as in {p}digest 21:00 Europe/Berlin, or {p}digest off.",
        "请给出时间，时区可选，例如 {p}日报 21:00 Asia/Shanghai，或 {p}日报 取消。",
    ),
    "admins only": ("Only an admin of this chat can change the digest.", "只有管理员可以更改定时总结。"),
    "forget whom": (
        "To have me delete all that you wrote here: {p}forget me",
        "要删除你在这里的全部消息，请发送 {p}忘记我",
    ),
    "forgotten": (
        "Done: I deleted what you wrote here ({messages}).",
        "已删除你在这里的发言（{messages}）。",
    ),
    "opted out": (
        "Done: I deleted what you wrote here ({messages}) and will keep no more of it. Undo with {p}optin",
        "已删除你在这里的发言（{messages}），今后也不再记录。恢复请发送 {p}恢复记录",
    ),
    "opted in": ("Your messages count again from now on.", "从现在起恢复记录你的消息。"),
    "removal queued": (
        "The stream's copies go as soon as it can be reached.",
        "消息流恢复连接后，其中的副本也会删除。",
    ),
    "behind": (
        "I am behind: this leaves out {messages} still to be analysed.",
        "分析有延迟：还有 {messages}尚未计入。",
    ),
    "too fast": ("Not so fast: try again in {seconds} s.", "太快了，请 {seconds} 秒后再试。"),
    "no private": (
        "I could not write to you privately. Open a private chat with me, then ask here again.",
        "无法私聊你。请先和我私聊或加为好友，再在这里发送一次。",
    ),
    "ask in the group": (
        "Ask in the group, and add “private” to get the answer here: {p}summary private",
        "请在群里发送指令，加上“私聊”即可在这里收到回答：{p}总结 私聊",
    ),
    "failed": ("That went wrong on my side; the log says why.", "处理时出错了，原因见日志。"),
    "help": (
        """I untangle this chat, and keep its messages for {days:g} days.
        {p}threads: what is being discussed
        {p}thread NUMBER, or as a reply: that whole conversation
        {p}summary: what you missed; or add 100, 3h, today, @name
        {p}unanswered: open questions
        {p}topics, {p}tags, {p}tag NAME, {p}search WORDS
        {p}digest 21:00 [ZONE] or off: a daily summary (admins)
        {p}forget me, {p}optout, {p}optin: your own messages
        Add “private” for a private answer.""",
        """我会梳理本群的对话，消息保存 {days:g} 天。
        {p}对话列表：正在讨论什么
        {p}对话 编号，或回复某条消息：查看整段对话
        {p}总结：你错过的内容；可加 100、3小时、今天、@某人
        {p}未回答：还没有人回答的问题
        {p}话题、{p}标签列表、{p}标签 名称、{p}搜索 关键词
        {p}日报 21:00 [时区] 或 取消：每日总结（管理员）
        {p}忘记我、{p}停止记录、{p}恢复记录：管理你自己的消息
        加上“私聊”即可私下收到回答。""",
    ),
}


@dataclass(frozen=True)
class Phrasebook:
    """The bot's words for one chat."""

    language: Language
    prefix: str

    def lines(self, key: str, **values: object) -> list[Line]:
        text = _PHRASES[key][self.language == "zh"].format(p=self.prefix, **values)
        return [Line(line) for line in text.splitlines()]

    def answer(self, key: str, **values: object) -> Response:
        """An answer that is only this phrase."""
        return [self.lines(key, **values)]
