"""The words that WhatsApp itself writes into an export, in the phone's language."""

import re


def _any(*phrases: str) -> str:
    return f"(?i:{'|'.join(phrases)})"


DELETED = re.compile(
    _any(
        "This message was deleted(?: by (?:an )?admin.*)?|You deleted this message(?: as admin)?",
        "Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht",
        "Se eliminó este mensaje|Este mensaje fue eliminado|Eliminaste este mensaje",
        "Ce message a été supprimé|Vous avez supprimé ce message",
        "Questo messaggio è stato eliminato|Hai eliminato questo messaggio",
        "Mensagem apagada|Es[st]a mensagem foi apagada|Você apagou es[st]a mensagem",
        "Dit bericht is verwijderd|(?:U|Je) hebt dit bericht verwijderd",
        "(?:Данное|Это) сообщение удалено|Вы удалили (?:данное|это) сообщение",
        "Bu mesaj silindi|Bu mesajı sildiniz|Pesan ini (?:telah )?dihapus|Anda menghapus pesan ini",
        "(?:这条|此)消息已被?删除|[你您]已?删除了?(?:这条|此)消息|(?:這則|此)訊息已被?刪除|[你您]已刪除(?:這則|此)訊息",
        "このメッセージは削除されました|삭제된 메시지입니다|تم حذف هذه الرسالة",
    )
    + "[.。]?"
)
_EDITED = re.compile(
    "<[^<>\n]{0,40}"
    + _any(
        "was edited|bearbeitet|editó|editada|modifié|modificato|bewerkt|изменено|düzenlendi|diedit",
        "已编辑|已編輯|已经过编辑|編集|수정|تعديل",
    )
    + "[^<>\n]{0,12}>$"
)
_OMITTED = _any(
    "omitted|weggelassen|ausgeschlossen|omitid[oa]|omise?|absente?|retiré|omess[oaie]|ocult(?:ad)?[oa]",
    "weggelaten|отсутствует|без медиа|dahil edilmedi|tidak disertakan|pominięto|utelämna|udeladt|utelatt|jätetty pois",
    "省略|略去|忽略|メディアなし|含まれていません|제외됨|생략|استبعاد",
)
OMITTED_ANDROID = re.compile(f"<[^<>]{{0,30}}{_OMITTED}[^<>]{{0,30}}>")
OMITTED_IOS = re.compile(rf"(?:\S+ ){{0,3}}\S{{0,8}}{_OMITTED}\S{{0,8}}")
ATTACHED = re.compile(
    r"<[^<>:：]{1,20}[:：] ?(?P<inside>[^<>/]+\.\w{2,5}) ?>|(?P<before>.+\.\w{2,5}) ?[(（<]"
    + _any(
        "(?:file )?attached|Datei angehängt|archivo adjunto|fichier joint|file allegato|arquivo anexado",
        "bestand bijgevoegd|файл добавлен|dosya ekli|file terlampir|文件附件|附件檔案|附件",
    )
    + "[)）>]"
)
SHARED = re.compile(r"[^\s:：]{2,20} ?[:：](?: ?https?://|\n)")
"""A location or a poll: marked on iOS as the app's own words, yet sent by a member."""

NOTICE = re.compile(
    _any(
        r".{0,80}(?:end-to-end|Ende-zu-Ende|de extremo a extremo|de bout en bout|de ponta a ponta|端[到對]端)",
        r".{1,60} (?:(?:changed|deleted|created) (?:this|the) group|changed the (?:subject|settings))",
        r"You (?:left$|joined|(?:un)?blocked|were added)|You.re (?:now|no longer) an admin",
        r"(?-i:(?:(?:[A-Z~+]\S*|[\d()-]+)\s){1,4}(?:added|removed) (?:you$|[A-Z~+]))",
        r".{1,60} (?:(?:was|were) (?:added|removed)$|joined (?:using|from|via) |(?:un)?pinned a message)",
        r".{1,60} (?:changed (?:their phone|to \+\d)|turned o(?:n|ff) (?:disappearing|admin)|is a contact)",
        r"(?:Missed |Silenced )?(?:group )?(?:voice|video|group) call(?:$|[.,] )|.{1,60} started a \w* ?call",
        r"Waiting for this message|Disappearing messages |This (?:chat is with a|business) |The message timer ",
        r"Verpasster \w*anruf|(?:Sprach|Video)anruf(?:$|[.,] )|(?:Video)?llamada(?: perdida|$|[.,] )",
        r"Appel (?:vocal|vidéo)(?: manqué|$|[.,] )|(?:Chamada|Ligação) de (?:voz|vídeo)(?: perdida|$|[.,] )",
        r"(?:Video)?chiamata (?:vocale|persa)|Пропущенный \w*звонок",
        r"未接(?:语音|视频|語音|視訊)|(?:语音|视频|語音|視訊)通[话話]",
        r".{0,60}(?:security code|Sicherheitsnummer|código de segur|code de sécurité|安全代?[码碼])",
    )
)
"""How the notices begin that iOS writes under a member's name without naming that member."""
MEMBERSHIP = re.compile(r"\b(?:added|left|joined|removed|created|changed)\b")
IN_NOTICES = re.compile(rf"\+\d|WhatsApp|[Gg]r[ou]+p|{MEMBERSHIP.pattern}|{NOTICE.pattern}")
"""Words that a run of notices would hardly lack."""
NOTICE_BEFORE_COLON = re.compile(
    _any(
        r" (?:changed|created) (?:the |this )?(?:group|subject)|end-to-end|^Your security code",
        r" hat (?:den Betreff|die Gruppe|den Gruppennamen)| (?:cambió el (?:asunto|nombre)|creó el grupo)",
        r" a (?:créé le groupe|(?:changé|modifié|remplacé) le (?:sujet|nom))",
        r" (?:criou o grupo|(?:mudou|alterou) o nome)",
        r"(?:更改|修改|变更|變更)了?(?:群组|群組|主题|主旨)|(?:创建|建立)了群[组組]",
    )
)
"""Words that show that what stands before a colon is a notice, and no name."""

_KINDS = {
    "image": re.compile(_any("imag|immagine|photo|foto|bild|afbeelding|изображение|图|圖|照片")),
    "video": re.compile(_any("v[ií]d[eé]o|gif|видео|视频|影片")),
    "audio": re.compile(_any("[aá]udio|voice|аудио|音频|语音|音訊")),
    "sticker": re.compile(_any("sticker|figurinha|стикер|贴")),
    "file": re.compile(_any("do[ck]ument|документ|文档|文件")),
    "media": re.compile(
        _any("m[eéií]di[ae]|medya|медиа|媒[体體]|メディア|미디어|وسائط|archivo|fichier|file|contact")
    ),
}
_CHAT_NAME = re.compile(
    r"^(?:WhatsApp[- ]Chat|Chat de WhatsApp|Chat WhatsApp|Discussion WhatsApp|Conversa do WhatsApp)"
    r" (?:with|mit|met|con|com|avec|-) |^[与與](?=.*WhatsApp)|的 ?WhatsApp ?(?:聊天|對話)$",
    re.IGNORECASE,
)


def without_edit_mark(text: str) -> str:
    """The text without the `<This message was edited>` at its end."""
    return _EDITED.sub("", text).rstrip() if text.endswith(">") else text


def media_kind(words: str) -> str | None:
    """The kind of media that the words name, if any."""
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(words)), None)


def chat_name(file_name: str) -> str:
    """The chat's name, out of the one that the app gives its export."""
    return _CHAT_NAME.sub("", file_name).strip()
