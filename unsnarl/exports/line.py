"""LINE's text export from a phone: a line for each day, then `time<TAB>name<TAB>text`."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from unsnarl.exports.context import NOTICES, STRAY, ExportContext, ExportReader
from unsnarl.exports.dates import DATE, ORDERS, DateOrder, needs_order, read_clock, read_date
from unsnarl.exports.locales import weekday_number
from unsnarl.exports.markup import placeholder
from unsnarl.files import File
from unsnarl.schema import Message

DAY_LINE = re.compile(rf"(\D{{0,14}}?)({DATE})(\D{{0,16}})")
_HEADER = re.compile(r"([^\t\d]{0,6}\d\d?[:.]\d\d[^\t\d]{0,6})\t(?:([^\t]*)\t)?(.*)")
_TITLE = re.compile(
    r"\[LINE\] ?(?:Chat (?:history )?(?:with|in) |[與与]|ประวัติการ(?:แชท|สนทนา)(?:กับ|ใน) ?)?[「\"“]?(.+?)[」\"”]?"
    r"(?:的聊天(?:[記记紀][錄录])?|と?のトーク(?:履歴)?|\s?(?:님과|과|와)의? 대화.*)?"
)
_CALL = re.compile(
    r"☎\ufe0f?.{0,20}(?:\d:\d\d|(?:[Cc]all|No answer|通[話话]|着信|來電|来电|応答なし).{0,20})"
)
_MEDIA = {
    f"[{word}]": kind
    for kind, words in {
        "image": "Photo 写真 照片 图片 圖片 รูป 사진",
        "video": "Video 動画 影片 视频 วิดีโอ 동영상",
        "sticker": "Sticker スタンプ 貼圖 贴图 สติกเกอร์ 스티커",
        "file": "File ファイル 檔案 文件 ไฟล์ 파일",
    }.items()
    for word in words.split()
} | dict.fromkeys(("[Voice message]", "[ボイスメッセージ]", "[語音訊息]", "[语音信息]"), "audio")
_LOOKAHEAD = 500


def recognise(file: File) -> ExportReader | None:
    """The reader, if the first line with a time and tabs stands under a day's line."""
    previous = ""
    for line in islice(filter(None, map(str.rstrip, file.head.split("\n", 60))), 30):
        if _header(line):
            return _read if DAY_LINE.fullmatch(previous) else None
        previous = line
    return None


def _read(file: File, context: ExportContext) -> Iterator[Message]:
    title = re.search(r"^\[LINE\].*", file.head[:1000], re.MULTILINE)
    named = _TITLE.fullmatch(title[0].strip() if title else file.stem)
    group = context.group(file.path, named[1]) if named else context.file_group(file)
    times = context.timestamps(file, lambda: (day[2] for day in _days(file)))
    is_order_tried = False
    for day, header, lines in _entries(file, context):
        if not is_order_tried and not times.order and needs_order(day):
            times.order, is_order_tried = _order_by_weekdays(file), True
        name, text = (header[2] or "").strip(), _unquoted("\n".join(lines).strip())
        if not name or _CALL.fullmatch(text):
            context.leave_out(NOTICES)
            continue
        time = times.place(times.wall(day, header[1]))
        text = placeholder(_MEDIA[text]) if text in _MEDIA else text
        yield Message(
            group=group, id=context.new_id(group, time), sender=name, sender_name=name, time=time, text=text
        )


def _entries(file: File, context: ExportContext) -> Iterator[tuple[str, re.Match[str], list[str]]]:
    """Each message's day, its header and its lines."""
    day, previous, quoted = "", "", 0
    entry: tuple[str, re.Match[str], list[str]] | None = None
    for line, ahead in _with_lookahead(file):
        header = _header(line) if day and not quoted else None
        if header:
            if entry:
                yield entry
            entry = day, header, [header[3]]
            quoted = _quoted_lines(header[3], ahead)
        elif not quoted and (dated := _day(previous if entry else "", line, ahead)):
            day = dated[2]
        elif entry:
            context.continue_text(entry[2], line, like_header=False)
            quoted = max(quoted - 1, 0)
        elif day and line:
            context.leave_out(STRAY)
        previous = line
    if entry:
        yield entry


def _with_lookahead(file: File) -> Iterator[tuple[str, deque[str]]]:
    """Each line and those after it, with the file's place at the line."""
    lines = (line.rstrip("\n ") for line in file.lines())
    ahead = deque(islice(lines, _LOOKAHEAD))
    number = 0
    while ahead:
        ahead.extend(islice(lines, 1))
        file.number = number = number + 1
        yield ahead.popleft(), ahead
    file.number = 0


def _header(line: str) -> re.Match[str] | None:
    header = _HEADER.fullmatch(line)
    return header if header and read_clock(header[1]) else None


def _day(previous: str, line: str, ahead: deque[str]) -> re.Match[str] | None:
    """A day's line stands over a message, and after a blank line or with a weekday. Any other date is text."""
    dated = DAY_LINE.fullmatch(line)
    if not dated or not _header(next(filter(None, ahead), "")):
        return None
    is_bare = not (dated[1] + dated[3]).strip()
    return dated if _weekday(dated) is not None or (not previous and (is_bare or len(dated[3]) < 9)) else None


def _days(file: File) -> Iterator[re.Match[str]]:
    number = file.number
    yield from filter(None, (_day("", line, ahead) for line, ahead in _with_lookahead(file)))
    file.number = number


def _weekday(dated: re.Match[str]) -> int | None:
    return weekday_number(dated[1].strip() or dated[3].strip(" ()（）")) if dated[1] or dated[3] else None


def _order_by_weekdays(file: File) -> DateOrder | None:
    """The order of day and month, if only one puts every date on its weekday."""
    days = [(dated[2], weekday) for dated in _days(file) if (weekday := _weekday(dated)) is not None]
    fits = [
        order
        for order in ORDERS
        if days
        and all((day := read_date(text, order)) and day.weekday() == weekday for text, weekday in days)
    ]
    return fits[0] if len(fits) == 1 else None


def _quoted_lines(first: str, ahead: deque[str]) -> int:
    """How many more lines a text in quotes has. One whose quote never closes merely begins with that mark."""
    if not first.startswith('"') or first.count('"') % 2 == 0:
        return 0
    for count, line in enumerate(ahead, 1):
        if (header := _header(line)) and header[3].startswith('"'):
            break
        if line.endswith('"') and line.count('"') % 2:
            return count
    return 0


def _unquoted(text: str) -> str:
    is_quoted = "\n" in text and text.startswith('"') and text.endswith('"')
    return text[1:-1].replace('""', '"').strip() if is_quoted else text
