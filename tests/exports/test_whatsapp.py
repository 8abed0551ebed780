from zoneinfo import ZoneInfo

import pytest

from unsnarl.errors import InputError

MARK = "\u200e"


@pytest.mark.parametrize(
    ("stamp", "clock"),
    [
        ("21/02/2025, 19:05 -", "19:05:00"),
        ("2/21/25, 7:05\u202fPM -", "19:05:00"),
        ("2/21/25, 12:05\u202fAM -", "00:05:00"),
        ("21/2/25, 12:05 pm -", "12:05:00"),
        ("21/2/25, 7:05\u00a0p.\u00a0m. -", "19:05:00"),
        ("21.02.25, 19:05 -", "19:05:00"),
        ("21.02.25, 7:05 abends -", "19:05:00"),
        ("21-02-2025 19:05 -", "19:05:00"),
        ("21/02/2025 à 19:05 -", "19:05:00"),
        ("21/02/2025 7:05 da noite -", "19:05:00"),
        ("21.2.2025 klo 19.05 -", "19:05:00"),
        ("21. 02. 2025. 19:05 -", "19:05:00"),
        ("21.02.25 г., 19:05 ч. -", "19:05:00"),
        ("21.02.2025 ÖS 7:05 -", "19:05:00"),
        ("2025-02-21, 7:05 p.m. -", "19:05:00"),
        ("2025-02-21 19 h 05 -", "19:05:00"),
        ("2025/2/21 晚上7:05 -", "19:05:00"),
        ("2025/2/21 凌晨12:05 -", "00:05:00"),
        ("2025/2/21 中午12:05 -", "12:05:00"),
        ("2025/2/21 中午1:05 -", "13:05:00"),
        ("2025年2月21日 下午7:05 -", "19:05:00"),
        ("2025. 2. 21. 오후 7:05 -", "19:05:00"),
        ("٢١\u200f/٢\u200f/٢٠٢٥، ٧:٠٥ م -", "19:05:00"),
        ("21/2/2568 19:05 น. -", "19:05:00"),
        ("[21/02/2025, 19:05:09]", "19:05:09"),
        ("[2/21/25, 7:05:09\u202fPM]", "19:05:09"),
        ("[2025/2/21 下午7:05:09]", "19:05:09"),
        ("[21/02/25 19.05.09]", "19:05:09"),
        ("21/02/2025, 24:05 -", "00:05:00"),
        ("21/2/25 7:05 de la noche -", "19:05:00"),
        ("21/2/25, 7:05 μ.μ. -", "19:05:00"),
        ("21/2/25, 12:05 रात -", "00:05:00"),
        ("2/21/25, 7:05:09 PM:", "19:05:09"),
        ("21.02.25 19:05:09:", "19:05:09"),
        ("[19:05, 21/02/2025]", "19:05:00"),
        ("7:05 PM, 2/21/2025 -", "19:05:00"),
    ],
)
def test_stamps_of_many_locales(read, stamp, clock):
    messages = read(f"{stamp} Ines: Bring: stands\n{stamp} Tom: ok\n")
    assert [(m.sender, m.text) for m in messages] == [("Ines", "Bring: stands"), ("Tom", "ok")]
    assert messages[0].time.isoformat() == f"2025-02-21T{clock}+00:00"


def on(*days):
    return "".join(f"{day}, 10:00 - Ines: hi\n" for day in days)


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["01/02/2025", "13/02/2025"], "2025-02-01"),
        (["01/02/2025", "01/13/2025"], "2025-01-02"),
        (["12/03/25", "01/04/25"], "2025-03-12"),
        (["03/12/25", "04/01/25"], "2025-03-12"),
        (["01.02.25"], "2025-02-01"),
        (["05/05/2025"], "2025-05-05"),
        (["25/03/14", "25/03/15"], "2025-03-14"),
        (["14/02/24", "14/03/24"], "2024-02-14"),
    ],
)
def test_the_whole_file_decides_the_order(read, days, first):
    assert read(on(*days))[0].time.date().isoformat() == first


def test_an_undecidable_order_names_the_option(read):
    content = on("01/02/2025", "02/02/2025")
    with pytest.raises(InputError, match=r"line 1: .*01/02/2025 is 1 February or 2 January.*--date-order"):
        read(content)
    assert read(content, date_order="mdy")[0].time.month == 1


def test_a_date_against_the_order_is_counted_unless_the_order_was_given(read, caplog):
    content = on("13/02/2025", "14/02/2025", "02/15/2025")
    assert [m.time and m.time.day for m in read(content)] == [13, 14, None]
    assert "line 3: 02/15/2025 is not a date in the order dmy" in caplog.text
    with pytest.raises(InputError, match="line 3: 02/15/2025 is not a date in the order dmy"):
        read(content, date_order="dmy")


def test_the_hour_that_clocks_repeat_keeps_its_order(read):
    clocks = ["02:40", "02:10", "02:50", "03:01"]
    messages = read("".join(f"26.10.25, {c} - Ines: {c}\n" for c in clocks), tz=ZoneInfo("Europe/Berlin"))
    assert [m.time.isoformat()[11:] for m in messages[:2]] == ["02:40:00+02:00", "02:10:00+01:00"]
    assert [m.text for m in messages] == clocks


def test_pasted_headers_stay_text(read, caplog):
    pasted = [
        "[20/02/2025, 18:00:01] Tom: from an iPhone",
        "2/20/25, 6:00 PM - Tom: from America",
        "22/02/2025 10:00 - Doors: open",
        "31/02/2025, 10:00 - Tom: no such day",
        "09:03 <tom> from IRC",
    ]
    (message,) = read("\n".join(["21/02/2025, 19:05 - Ines: Look", *pasted]))
    assert message.text == "\n".join(["Look", *pasted])
    assert "kept as text" in caplog.text


def test_android_notices_media_edits_and_deletions(read, caplog):
    lines = [
        'Ines changed the group name from "Choir" to "Choir: spring"',
        "Ines added Tom",
        "Ines: <Media omitted>",
        "Ines: <Medien ausgeschlossen>",
        "Ines: IMG-20250221-WA0001.jpg (file attached)\nThe hall",
        "Ines: PTT-20250221-WA0002.opus (archivo adjunto)",
        "Tom: This message was deleted",
        'Tom "Tenor": At eight <This message was edited>',
        "\u202a+44 7700 900123\u202c: thanks @\u2068Ines\u2069",
        "Tom: <grin>",
    ]
    messages = read(
        "".join(f"21/02/2025, 19:05 - {line}\n" for line in lines), "WhatsApp Chat with Choir.txt"
    )
    assert [m.text for m in messages[:4]] == ["[media]", "[media]", "The hall", "[audio]"]
    assert [(m.sender, m.text) for m in messages[4:]] == [
        ('Tom "Tenor"', "At eight"),
        ("+44 7700 900123", "thanks @Ines"),
        ("Tom", "<grin>"),
    ]
    assert messages[0].group == "Choir"
    assert "left out system notices (2), deleted messages (1)" in caplog.text


def test_ios_marks_tell_notices_from_media(read, caplog):
    lines = [
        ("", f"Choir: {MARK}Messages and calls are end-to-end encrypted."),
        ("", f"Tom: {MARK}Tom left"),
        ("", "Ines: Tom left"),
        ("", "Ines: This message was deleted"),
        (MARK, f"Ines: {MARK}image omitted"),
        (MARK, f"Ines: {MARK}图像已省略"),
        (MARK, f"Ines: {MARK}kuva jätetty pois"),
        (MARK, f"Ines: The hall\nat night {MARK}video omitted"),
        (MARK, f"Ines: {MARK}<attached: 00000012-PHOTO-2025-02-21.jpg>"),
        ("", f"Ines: {MARK}Location: https://maps.example.org/?q=1,2"),
        ("", f"Ines: {MARK}This message was deleted."),
        ("", f"~\u202fAda: At eight {MARK}<This message was edited>"),
    ]
    chat = "".join(f"{mark}[21/02/2025, 19:05:00] {line}\r\n" for mark, line in lines)
    files = {"_chat.txt": chat, "00000012-PHOTO-2025-02-21.jpg": b"\xff\xd8", "rota.csv": "sender,text\na,b"}
    messages = read(files, "WhatsApp Chat - 合唱团.zip")
    assert [m.text for m in messages] == [
        *[
            "Tom left",
            "This message was deleted",
            "[image]",
            "[image]",
            "[media]",
            "The hall\nat night",
            "[image]",
        ],
        *["Location: https://maps.example.org/?q=1,2", "At eight"],
    ]
    assert (messages[-1].group, messages[-1].sender) == ("合唱团", "Ada")
    assert "rota.csv" in caplog.text


def test_a_mark_alone_does_not_make_a_notice(read):
    kept = [
        f"{MARK}0171 5550100 is my number",
        f"{MARK}ok thanks",
        f"{MARK}POLL:\n{MARK}When?",
        "<name omitted>",
    ]
    notices = [
        f"Ines: {MARK}Missed voice call. {MARK}Tap to call back",
        f"Tom: {MARK}Ines lisäsi käyttäjän Tom",
    ]
    lines = [
        f"Kuoro: {MARK}Viestit ovat salattuja",
        "Ines: hi",
        *notices,
        *(f"Ines: {text}" for text in kept),
    ]
    messages = read("".join(f"[21/02/2025, 19:05:00] {line}\n" for line in lines))
    assert [m.text for m in messages] == ["hi", *(text.replace(MARK, "") for text in kept)]


def test_a_colon_without_a_space_ends_a_name_but_not_in_a_notice(read):
    lines = [
        *["Ines:Bring stands", "Ines:note: two", "乔一帆：好的", "+1 555 0100:ok", "Re:Zero fan: hello"],
        *['Ines changed the subject to "a:b"', "Ines changed the subject to Choir: spring"],
        *["Ines pinned https://example.org", "Ines scheduled a call for 10:30"],
    ]
    assert [(m.sender, m.text) for m in read("".join(f"21/02/2025, 19:05 - {line}\n" for line in lines))] == [
        *[("Ines", "Bring stands"), ("Ines", "note: two"), ("乔一帆", "好的"), ("+1 555 0100", "ok")],
        ("Re:Zero fan", "hello"),
    ]


def test_ios_before_it_had_brackets(read):
    lines = ["Ines added Tom", "Tom: At 8:30: sharp", f"Tom: <{MARK}image omitted>"]
    lines += [f"Tom: 2017-02-21-VIDEO-00000001.mp4 <{MARK}attached>", f"Choir: {MARK}Ines left"]
    messages = read("".join(f"21/02/2017, 19:05:00: {line}\n" for line in lines))
    assert [m.text for m in messages] == ["At 8:30: sharp", "[image]", "[video]"]


def test_a_title_above_the_chat(read, caplog):
    assert len(read("Choir, spring\n\n" + on("21/02/2025", "22/02/2025"))) == 2
    assert "lines outside any message (1)" in caplog.text


@pytest.mark.parametrize("padding", range(3))
def test_long_lines_do_not_hide_the_encoding(read, padding):
    text = "a" * padding + "今晚几点排练？" * 2000
    for encoding in ("utf-8", "gbk"):
        assert {m.text for m in read((on("21/02/2025").replace("hi", text) * 4).encode(encoding))} == {text}
