"""All that the bot says in its own words, in English and Chinese. `{p}` is the command prefix."""

from dataclasses import dataclass

from unsnarl.plugin.adapters.base import Line
from unsnarl.plugin.commands import ALIASES, Name
from unsnarl.plugin.layout import Response
from unsnarl.threads.wording import Language, say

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
    "more": ("More: {p}summary 1d", "更多：{p}总结 1天"),
    "by an llm": ("Made with the help of an LLM.", "以上内容借助大语言模型生成。"),
    "since joining": (
        "I show you only what was said since you joined. An admin can change that: {p}history open",
        "我只显示你入群之后的消息。管理员可以更改：{p}历史消息 开放",
    ),
    "nothing missed": (
        "Nothing new since you last spoke. Try {p}summary 100 or {p}summary today.",
        "你上次发言之后没有新消息。可以试试 {p}总结 100 或 {p}总结 今天。",
    ),
    "nothing": ("No messages match that.", "没有符合条件的消息。"),
    "which scope": (
        "Give a count, a period, a person or a subject, as in {p}{name} 100, last hour, today, @name or printer.",
        "请给出条数、时间、成员或主题，例如 {p}{name} 100、3小时、今天、@某人 或 聚餐。",
    ),
    "unanswered": ("Still unanswered:", "还没有人回答："),
    "all answered": ("No question is waiting for an answer.", "没有待回答的问题。"),
    "topics": ("Topics:", "话题："),
    "tags": ("Tags ({p}tag NAME lists the threads):", "标签（{p}标签 名称 可查看对话）："),
    "no tags": ("No thread has a tag yet. Try {p}topics.", "还没有对话带标签。可以试试 {p}话题。"),
    "tagged": ("Latest threads with that tag:", "带此标签的最新对话："),
    "no such tag": ("No thread has that tag; see {p}tags.", "没有对话带此标签，请查看 {p}标签列表。"),
    "found": ("Best matches ({p}thread NUMBER shows one in full):", "搜索结果（{p}对话 编号 可查看全文）："),
    "which words": (
        "Give words or a question, as in {p}search wifi driver, or reply to a question with {p}search.",
        "请给出关键词或问题，例如 {p}搜索 驱动；也可以回复一个问题并发送 {p}搜索。",
    ),
    "marked resolved": ("#{number} is marked as resolved.", "已把 #{number} 标为已解决。"),
    "marked reopen": ("#{number} is marked as unanswered.", "已把 #{number} 标为待回答。"),
    "titled": ("#{number} has its new title.", "已修改 #{number} 的标题。"),
    "split": (
        "That message and its replies are now thread #{number}.",
        "这条消息及其回复已拆成对话 #{number}。",
    ),
    "merged": ("#{former} is now part of #{number}.", "#{former} 已并入 #{number}。"),
    "already first": ("That message already starts its thread.", "这条消息已经是对话的开头。"),
    "already merged": ("Those are one thread already.", "它们已经是同一个对话。"),
    "not yours": ("Only the person who asked, or an admin, can change that.", "只有提问者或管理员可以修改。"),
    "how to resolved": (
        "Reply to the question with {p}resolved, or give its thread: {p}resolved 12",
        "请回复那个问题并发送 {p}已解决，或给出对话编号：{p}已解决 12",
    ),
    "how to reopen": (
        "Reply to the question with {p}reopen, or give its thread: {p}reopen 12",
        "请回复那个问题并发送 {p}未解决，或给出对话编号：{p}未解决 12",
    ),
    "how to title": (
        "Reply to a message with {p}title NEW TITLE, or give its thread: {p}title 12 NEW TITLE",
        "请回复一条消息并发送 {p}标题 新标题，或给出对话编号：{p}标题 12 新标题",
    ),
    "how to split": (
        "Reply with {p}split to the message that starts a new subject. For message 5 of {p}thread 12: {p}split 12 5",
        "请回复开始新话题的那条消息并发送 {p}拆分；也可以用 {p}拆分 12 5 拆出 {p}对话 12 的第 5 条。",
    ),
    "how to merge": (
        "Give two threads: {p}merge 12 15. Or reply to a message of one with the number of the other.",
        "请给出两个对话的编号：{p}合并 12 15；也可以回复其中一个的消息，并给出另一个的编号。",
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
    "admins only": ("Only an admin of this chat can change that.", "只有管理员可以更改。"),
    "open_history on": (
        "Every member can ask about all that I keep. To limit that: {p}history closed",
        "所有成员都能查询我保存的全部消息。恢复限制：{p}历史消息 关闭",
    ),
    "open_history off": (
        "Members get only what the platform shows them. To show newcomers earlier messages: {p}history open",
        "成员只能查询平台允许他们看到的消息。允许新成员查询入群前的消息：{p}历史消息 开放",
    ),
    "public_answers on": (
        "Long answers are given in the group. To send them privately: {p}answers private",
        "长回答直接发在群里。改为私聊发送：{p}长回答 私聊",
    ),
    "public_answers off": (
        "Long answers go to the asker alone. To give them in the group: {p}answers public",
        "长回答只发给提问的人。改为发在群里：{p}长回答 公开",
    ),
    "auto_threads on": (
        "I open a thread for each new question and lively conversation. To stop that: {p}autothread off",
        "我会为新问题和热烈的讨论开帖。停止：{p}自动开帖 关闭",
    ),
    "auto_threads off": (
        "I open no threads. To have me open them for new questions: {p}autothread on",
        "我不会自动开帖。为新问题和热烈的讨论开帖：{p}自动开帖 开启",
    ),
    "no native threads": ("I cannot open threads on this platform.", "我无法在这个平台上开帖。"),
    "which tag": (
        "Give a short name and a few words, as in {p}tag add homework: essay, worksheet",
        "请给出简短的名称和几个相关的词，例如 {p}标签 添加 作业：习题、论文",
    ),
    "tag added": (
        "Threads on that subject now get the tag {name}; {p}tag {name} lists them.",
        "相关对话现在会带上标签 {name}，{p}标签 {name} 可查看。",
    ),
    "tag removed": ("The tag {name} is gone.", "已删除标签 {name}。"),
    "no own tag": ("This chat has defined no tag {name}.", "本群没有定义标签 {name}。"),
    "too many tags": (
        "This chat has {most} tags of its own already. Remove one: {p}tag remove NAME",
        "本群已有 {most} 个自定义标签。请先删除一个：{p}标签 删除 名称",
    ),
    "forget whom": (
        "To have me delete all that you wrote here: {p}forget me",
        "要删除你在这里的全部消息，请发送 {p}忘记我",
    ),
    "forgotten": (
        "Done: I deleted what you wrote {where} ({messages}).",
        "已删除你在{where}的发言（{messages}）。",
    ),
    "here": ("here", "这里"),
    "everywhere": ("in all my chats", "所有群里"),
    "about optout": (
        "To have me delete your messages and keep no more of them, say only: {p}optout",
        "要删除你的发言并停止记录，请只发送 {p}停止记录",
    ),
    "about optin": (
        "To have me keep your messages again, say only: {p}optin",
        "要恢复记录你的消息，请只发送 {p}恢复记录",
    ),
    "who is relayed": (
        "That came through a bridge without a name, so I cannot tell whose messages are meant. Ask my operator.",
        "这条指令经转发且没有名字，我无法确定是谁的消息。请联系机器人的运营者。",
    ),
    "opted out": (
        "Done: I deleted what you wrote {where} ({messages}) and will keep no more of it. Undo with {p}optin",
        "已删除你在{where}的发言（{messages}），今后也不再记录。恢复请发送 {p}恢复记录",
    ),
    "opted in": ("Your messages count again from now on.", "从现在起恢复记录你的消息。"),
    "lookalike opted out": (
        "A name like yours has opted out, so I still keep nothing of yours. Take that name and say {p}optin",
        "与你相近的名字已停止记录，所以我仍不会记录你的消息。请改回那个名字再发送 {p}恢复记录",
    ),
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
    "sent privately": ("That is long, so I sent it to you privately.", "内容较长，已私聊发给你。"),
    "no private relayed": (
        "I cannot write to you privately through a bridge.",
        "我无法通过转发机器人私聊你。",
    ),
    "withdrawn": (
        "I stopped, since some of those messages were just deleted or changed. Please ask again.",
        "其中有消息刚被删除或修改，回答已中止，请重新发送指令。",
    ),
    "members only": ("I answer only the members of this chat.", "我只回答本群成员。"),
    "cannot check": (
        "I could not check with the platform who you are in this chat. Please try again later.",
        "暂时无法向平台确认你的群身份，请稍后再试。",
    ),
    "chats": (
        "I answer about the chat with the ✓. To choose another: {p}chats NUMBER",
        "我会回答带 ✓ 的群的问题。切换：{p}选群 编号",
    ),
    "in chat": ("In {name} ({p}chats changes that):", "{name}（{p}选群 可切换）："),
    "about chats": (
        "In a private chat with me, {p}chats chooses the group to ask about.",
        "私聊我时，可用 {p}选群 选择要查询的群。",
    ),
    "did you mean": ("Did you mean {p}{name}?", "你是想发送 {p}{name} 吗？"),
    "not understood": (
        "I did not get that. Try {p}summary, {p}search WORDS or {p}help.",
        "没听懂。可以试试 {p}总结、{p}搜索 关键词 或 {p}帮助。",
    ),
    "failed": ("That went wrong on my side; the log says why.", "处理时出错了，原因见日志。"),
    "help": (
        """I untangle this chat, and keep its messages for {days:g} days.
        {p}summary (what you missed; or add 100, last hour, @name, a subject), \
{p}threads, {p}thread NUMBER, {p}unanswered, {p}search WORDS, {p}topics, {p}tags
        To put me right: {p}resolved, {p}title, {p}split, {p}merge. Your messages: {p}forget me, {p}optout. \
Admins: {p}digest, {p}settings. More: {p}help all""",
        """我会梳理本群的对话，消息保存 {days:g} 天。
        {p}总结（你错过的内容；可加 100、3小时、@某人、主题）、\
{p}对话列表、{p}对话 编号、{p}未回答、{p}搜索 关键词、{p}话题、{p}标签列表
        纠正我：{p}已解决、{p}标题、{p}拆分、{p}合并。你的消息：{p}忘记我、{p}停止记录。\
管理员：{p}日报、{p}群设置。更多：{p}帮助 全部""",
    ),
    "full help": (
        """I untangle this chat, and keep its messages for {days:g} days.
        {p}summary: what you missed; or add 100, last hour, since yesterday, @name, a subject
        {p}threads: what is being discussed. {p}thread NUMBER, or as a reply: that whole conversation
        {p}unanswered: open questions. {p}search WORDS, or as a reply: has this been asked?
        {p}topics, {p}tags, {p}tag NAME
        {p}resolved, {p}reopen, {p}title NEW TITLE, {p}split, {p}merge NUMBER: as a reply, or after a thread's number
        {p}forget me, {p}optout, {p}optin: your own messages
        Admins: {p}digest 21:00 [ZONE], {p}history open, {p}autothread on, {p}answers public, {p}tag add NAME: WORDS
        Add “private” for a private answer, or ask me in a private chat ({p}chats chooses the group).""",
        """我会梳理本群的对话，消息保存 {days:g} 天。
        {p}总结：你错过的内容；可加 100、3小时、今天、@某人、主题
        {p}对话列表：正在讨论什么。{p}对话 编号，或回复某条消息：查看整段对话
        {p}未回答：还没有人回答的问题。{p}搜索 关键词，或回复某个问题：以前有人问过吗
        {p}话题、{p}标签列表、{p}标签 名称
        {p}已解决、{p}未解决、{p}标题 新标题、{p}拆分、{p}合并 编号：回复某条消息，或先给出对话编号
        {p}忘记我、{p}停止记录、{p}恢复记录：管理你自己的消息
        管理员：{p}日报 21:00 [时区]、{p}历史消息 开放、{p}自动开帖 开启、{p}长回答 公开、{p}标签 添加 名称：相关词
        加上“私聊”即可私下收到回答，也可以直接私聊我（用 {p}选群 选择群）。""",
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

    def response(self, key: str, **values: object) -> Response:
        """An answer that is only this phrase."""
        return [self.lines(key, **values)]

    def word(self, key: str, count: int | None = None) -> str:
        """A status, a section's name or a count such as "messages", as every view words it."""
        return say(key, self.language, count=count)

    def command(self, name: Name) -> str:
        return ALIASES[name][0] if self.language == "zh" else name

    @property
    def colon(self) -> str:
        return "：" if self.language == "zh" else ":"
