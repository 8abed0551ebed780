"""Tags that a group defines by a name and a few words."""

import json

import pytest

from tests.models import text_models as shared
from unsnarl import InputError, Settings, TagDefinition
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.tags.definitions import read_definitions
from unsnarl.models.tags.predictor import Tagger


@pytest.fixture(scope="module")
def tagger():
    return Tagger(shared.library())


@pytest.mark.parametrize(
    ("line", "name", "words"),
    [
        ("homework: essay, problem set", "homework", ("essay", "problem set")),
        ("#homework essay  worksheet", "homework", ("essay", "worksheet")),
        ("作业：习题、论文，习题", "作业", ("习题", "论文")),
        ("作业\u3000习题 论文", "作业", ("习题", "论文")),
        ("raid night: c++", "raid-night", ("c++",)),
        ("zephyr", "zephyr", ()),
    ],
)
def test_ways_to_write_a_definition(line, name, words):
    assert TagDefinition.parse(line) == TagDefinition(name, words)


@pytest.mark.parametrize("line", ["", ": essay", "x" * 41, "a\x1b[31m: b", "a: " + "b" * 61])
def test_a_bad_definition_is_refused(line):
    with pytest.raises(InputError, match="tag"):
        TagDefinition.parse(line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_file_gives_tags_for_every_group_and_for_one(tmp_path, encoding):
    text = "# 我们班的标签\r\n作业：习题、论文、实验报告\r\n\r\n[guild 1]\r\nraids: boss, loot\r\n"
    (tmp_path / "tags.txt").write_bytes(text.encode(encoding))
    assert read_definitions(tmp_path / "tags.txt") == (
        TagDefinition("作业", ("习题", "论文", "实验报告")),
        TagDefinition("raids", ("boss", "loot"), "guild 1"),
    )


def test_an_error_names_its_line(tmp_path):
    (tmp_path / "tags.txt").write_text("a: b\n: c\n")
    with pytest.raises(InputError, match=r"tags\.txt, line 2: a tag needs a name"):
        read_definitions(tmp_path / "tags.txt")


@pytest.mark.parametrize(
    ("definition", "fitting", "other"),
    [
        ("zephyr", "Zephyr's motor hums", "zephyrean"),
        ("ops: deploy", "who deployed that", "who did that"),
        ("exams", "the exam went well", "an example"),
        ("news", "any news", "a new one"),
        ("烛阴：专武、zy", "这个专武值得吗", "专门练武"),
        ("lab: problem set, pset", "two problem sets left", "set a problem"),
    ],
)
def test_a_text_is_matched_by_whole_words_in_any_form(tagger, definition, fitting, other):
    tag = TagDefinition.parse(definition)
    assert [tag.name in tags for tags in tagger.tag([fitting, other], definitions=[tag])] == [True, False]


def test_own_tags_go_first_and_may_build_on_the_models(tagger):
    [tags] = tagger.tag(
        ["anyone up for football on saturday"], definitions=[TagDefinition("fun", ("sports",))]
    )
    assert tags == ["fun", "sports"]


def test_a_groups_tags_stay_in_that_group():
    tagger = Tagger(ModelRegistry(Settings(tags=(TagDefinition("all", ("zephyr",)),))))
    found = tagger.tag(["zephyr quux"] * 2, ["a", "b"], [TagDefinition("ours", ("quux",), "b")])
    assert found == [["all"], ["all", "ours"]]


def test_the_option_reaches_the_thread_records(tmp_path):
    (tmp_path / "tags.txt").write_text("[b]\nboat: zephyr\n")
    messages = [
        {"group": group, "id": "1", "sender": "ann", "text": "Who moored the Zephyr at the east jetty?"}
        for group in "ab"
    ]
    chat = shared.save_lines(tmp_path / "chat.jsonl", messages)
    result = shared.invoke("threads", chat, "--json", "--tags", tmp_path / "tags.txt")
    records = map(json.loads, result.stdout.splitlines())
    assert {record["group"]: "boat" in record["tags"] for record in records} == {"a": False, "b": True}
