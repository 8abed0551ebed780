"""The cues and the training data of the shipped tagger."""

import pytest

from recipes import tags as recipe
from tests.models import text_models as shared
from unsnarl.models.tags.config import TagsConfig
from unsnarl.models.tags.data import Tagged


@pytest.fixture(scope="module")
def cues():
    return recipe.read_cues()


def test_the_shipped_model_has_the_recipes_cues(cues):
    shipped = shared.library().load("tags", TagsConfig).config
    for field in ("tags", "cues", "weak_cues", "false_cues", "chinese_names"):
        assert getattr(shipped, field) == getattr(cues.template, field), field


def test_every_everyday_tag_has_a_chinese_name(cues):
    assert set(cues.template.tags) - cues.technical <= set(cues.template.chinese_names)


def test_the_labels_name_known_tags_and_threads(cues):
    labels = recipe.read_everyday_tags()
    paths = (recipe.OWN_DATA / "chat" / name / "train.jsonl.gz" for name in recipe.EVERYDAY_CHATS)
    assert set(labels) <= {
        (thread.group, thread.id) for path in paths for thread in recipe.read_threads(path)
    }
    assert {tag for tags in labels.values() for tag in tags} <= set(cues.template.tags)


def test_a_thread_is_labelled_by_its_title_and_the_products_that_it_opens_with(cues):
    thread = recipe.TitledThread(
        "g", "1", "Backup fails", ["my docker backup fails, before lunch", "try java"]
    )
    assert recipe.MixtureBuilder(cues).tags_of_thread(thread) == ["backup", "bugs", "docker"]


def test_a_question_keeps_only_technical_tags(cues):
    [row] = recipe.MixtureBuilder(cues).from_questions([Tagged("Parse a birthday", ["python-3.x", "date"])])
    assert row.tags == ["python"]
