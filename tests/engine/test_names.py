import pytest

from unsnarl.models.registry import ModelRegistry
from unsnarl.names import NameIndex
from unsnarl.text import words
from unsnarl.window import Member

NAMES = ["nobody", "ActionParsnip", "Orla Finch", "help", "|trey|", "北京-林小满", "周远舟", "zed_42"]


@pytest.fixture(scope="module")
def index():
    return NameIndex([Member(key, name) for key, name in enumerate(NAMES) if key], ModelRegistry().static.idf)


@pytest.mark.parametrize(
    ("text", "named", "content"),
    [
        ("ActionParsnip: try this", ["ActionParsnip"], "try this"),
        ("actionpar, try this", ["ActionParsnip"], "try this"),
        ("actoinparsnip: try this", ["ActionParsnip"], "try this"),
        ("thanks ActionParsnip", ["ActionParsnip"], "thanks"),
        ("@Orla Finch where is it?", ["Orla Finch"], "where is it?"),
        ("orla, trey: lunch?", ["Orla Finch", "|trey|"], "lunch?"),
        ("!paste | zed_42", ["zed_42"], "!paste |"),
        ("help: try this", ["help"], "try this"),
        ("can anyone help me", [], "can anyone help me"),
        ("well, that failed", [], "well, that failed"),
        ("write to orla@example.org", [], "write to orla@example.org"),
        ("小满，钥匙在哪", ["北京-林小满"], "钥匙在哪"),
        ("@周远舟明天几点", ["周远舟"], "明天几点"),
        ("谢谢周哥", ["周远舟"], "谢谢"),
        ("北京今天下雨了", [], "北京今天下雨了"),
        ("@stranger hello", [], "hello"),
    ],
)
def test_names_as_people_type_them(index, text, named, content):
    naming = index.find(text, speaker=99)
    assert ([NAMES[key] for key in naming.keys], naming.content) == (named, content)


def test_a_shared_name_means_the_latest_member():
    first, second = Member(1, "Priya Nair"), Member(2, "Priya Shah")
    index = NameIndex([first, second], ModelRegistry().static.idf)
    assert index.find("priya: hi", 9).keys == (2,)
    index.see(first)
    assert index.find("priya: hi", 9).keys == (1,)
    index.drop(first)
    assert index.find("priya: hi", 9).keys == (2,)


def test_mixed_text_is_cut_and_normalised():
    assert words("我用Ｕｂｕｎｔｕ安装apt-get，Don’t！") == [
        "我",
        "用",
        "ubuntu",
        "安装",
        "apt-get",
        ",",
        "don't",
        "!",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_user_dictionary_keeps_its_words_whole(tmp_path, encoding):
    (tmp_path / "words.txt").write_text("楼顶菜园\r\n解缠器 5\r\n", encoding)
    assert "楼顶菜园" not in words("楼顶菜园的解缠器")
    assert words("楼顶菜园的解缠器", tmp_path / "words.txt") == ["楼顶菜园", "的", "解缠器"]
