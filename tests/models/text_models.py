"""What the tests of the classifier, the tagger and the segmenter share."""

import json

from click.testing import CliRunner

from unsnarl import Settings
from unsnarl.cli.main import cli
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.runtime import Model

"""Small models that later releases must open. The second have n-grams, voters and signals of openings."""

VOCABULARIES = {
    "garden": "tulip compost seedling greenhouse watering shovel roses weeds",
    "money": "invoice salary mortgage interest pension budget taxes refund",
    "sailing": "harbour anchor mast tide compass rudder captain voyage",
    "医院": "医生 护士 感冒 发烧 药品 手术 病人 治疗",
}

ODD_TEXTS = [
    "",
    " ",
    "?",
    "🙂",
    "a",
    "\x00\x1b[31m",
    "x" * 65_000,
    "为什么 " * 9000,
    "https://example.org/?q=1",
]


class TorchLibrary(ModelRegistry):
    """Runs the torch networks in place of their exported graphs, as a GPU does."""

    def load(self, name, kind):
        return Model(self.folder(name), kind, "cpu:0")


def library(models=None, kind=ModelRegistry):
    return kind(Settings(models=models))


def sentence(subject, rng):
    return " ".join(rng.sample(VOCABULARIES[subject].split(), 4))


def invoke(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)


def train(model, data, output, *options):
    result = invoke("train", model, data, "-o", output, *options)
    assert result.exit_code == 0, result.output
    return output


def evaluate(model, data, *options):
    return json.loads(invoke("evaluate", model, data, "--json", *options).stdout)


def save_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
