import gzip

import pytest

from unsnarl.errors import InputError
from unsnarl.tables import read_rows

COLUMNS = {"text": ("文本",), "label": ("class",)}


@pytest.mark.parametrize(
    "content",
    [
        b'text,label\n"good, really",yes\n',
        b'\xef\xbb\xbfReviews\r\n\r\nLABEL ; Text;;\r\nyes; "good, really";;\r\n;;;\r\n',
        b"sep=|\nid|class|text\n1|yes|good, really",
        "文本\tlabel\r\ngood, really\tyes\r\n".encode("utf-16"),
        gzip.compress(b'{"Text": "good, really", "class": "yes", "x": 1}\n\n'),
    ],
    ids=range(5),
)
def test_rows_as_people_save_them(save, content):
    assert [row for _, row in read_rows(save(content), COLUMNS)] == [{"text": "good, really", "label": "yes"}]


def test_a_row_has_the_number_of_its_first_line(save):
    rows = read_rows(save('title\ntext,label\n"a\nb",1\n\nc\n'), COLUMNS)
    assert list(rows) == [(3, {"text": "a\nb", "label": "1"}), (6, {"text": "c", "label": ""})]


def test_quotes_between_tabs_may_be_text(save):
    rows = read_rows(save('text\tlabel\n"Fine" he said\t1\n"open\t2\n'), COLUMNS)
    assert [row["text"] for _, row in rows] == ['"Fine" he said', '"open']


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("", "empty"),
        ("text,score\na,1\n", "no header names the columns `text` and `label`"),
        ("text,label\na,1\ngood, really,1\n", "line 3: the row has 3 cells"),
        ('text,label\na,1\n"open,1\nb,2\n', "line 3: a quote"),
        ('{"text": "a", "label": 1}\n{"text": "b"}\n', "line 2: `label` is missing"),
        ('{"text": "a", "label": 1}\n{"text"\n', "line 2: "),
        ("text,label\né,1\nü,2\n".encode() + b"\x81\xff\x98\xff,3\n", "line 4: the text is not valid UTF-8"),
    ],
)
def test_errors_name_the_line_and_cause(save, content, error):
    with pytest.raises(InputError, match=error):
        list(read_rows(save(content), COLUMNS))


@pytest.mark.parametrize(
    "time",
    [
        *["2025-02-21 19:05", "2025-02-21T20:05:00+01:00", "2025-02-21 19.05", "2025/2/21 19:05"],
        *["21.02.2025 19:05", "2/21/2025 7:05:00 PM", "21-Feb-25 07:05 PM", "Feb 21, 2025 at 7:05 PM"],
        *["21 February 2025 20:05 +0100", "2025-02-21 19:05:00 UTC", "2025年2月21日 19时05分"],
        *[
            "21. Februar 2025 19:05",
            "21-févr.-25 19:05",
            "2025/2/21 星期五 下午 7:05",
            "1740164700",
            "1740164700000",
            "45709,79513889",
        ],
    ],
)
def test_a_plain_csv_in_any_spelling_of_time(read, time):
    (message,) = read(f"Author;Timestamp;Message\nInes;{time};hi\n")
    assert (message.sender, message.text, message.time.timestamp()) == ("Ines", "hi", 1740164700)


def test_a_plain_csv_is_sorted_and_keeps_chats_and_replies(read):
    header = "channel,id,date,time,user,text,reply_to\n"
    messages = read(
        header
        + "a,2,21/02/2025,19:06,Tom,yes,1.0\nb,1,21/02/2025,19:07,Tom,x,\na,1,21/02/2025,19:05,Ines,8?,\n"
    )
    assert [(m.group, m.id, m.reply_to) for m in messages] == [
        ("a", "1", None),
        ("a", "2", "1"),
        ("b", "1", None),
    ]


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ("1,Ines,01/05/2025 10:00,a\n2,Tom,02/03/2025 10:00,b", "--date-order"),
        ("1,Ines,2025-02-21 25:00,a", "line 2: '25:00' is not a time of day"),
        ("1,,2025-02-21 10:00,a", "line 2: the message has no sender"),
        ("1.35E+18,Ines,2025-02-21 10:00,a", "line 2: a spreadsheet has rounded `id`"),
        ("", "no messages"),
    ],
)
def test_a_plain_csv_that_cannot_be_read(read, rows, error):
    with pytest.raises(InputError, match=error):
        read(f"id,sender,time,text\n{rows}\n")


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["Wer bringt die Notenständer für die Probe?", "Jürgen, 5 € – déjà payé"]),
        ("gbk", ["今晚几点排练？", "七点，别迟到"]),
        ("big5", ["今晚幾點排練？", "七點，別遲到"]),
        ("cp1251", ["Когда репетиция?", "Сегодня в семь вечера"]),
    ],
)
def test_a_discord_csv_resaved_by_excel(read, encoding, texts, caplog):
    rows = [*(f"{text};" for text in texts), "Pinned a message.;", ";https://cdn.example/a.mp4?x=1"]
    content = "AuthorID;Author;Date;Content;Attachments\r\n" + "".join(
        f"9E+17;user{n};21.02.2025 19:0{n};{row}\r\n" for n, row in enumerate(rows)
    )
    messages = read(content.encode(encoding), "Choir - altos [123].csv")
    assert [(m.sender, m.text) for m in messages] == [
        ("user0", texts[0]),
        ("user1", texts[1]),
        ("user3", "[video]"),
    ]
    assert messages[0].group == "Choir - altos"
    assert "--encoding" in caplog.text
