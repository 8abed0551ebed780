"""The pages on Kafka, the records and operation say what the code does, and their examples run."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from prometheus_client import REGISTRY

from tests.streams.chat import chat
from tests.streams.workers import PATIENCE, ROOT, running, tool, wait_until
from unsnarl.cli.kafka import LOCAL_BROKER
from unsnarl.errors import InputError
from unsnarl.schema import parse_message, to_json
from unsnarl.streams import metrics  # noqa: F401
from unsnarl.streams.topics import ANNOTATED, DEAD_LETTERS, THREADS

DOCS = ROOT / "docs"
SCHEMAS = runpy.run_path(str(DOCS / "schemas" / "generate.py"))["SCHEMAS"]


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_schemas_are_those_of_the_code_and_every_field_is_explained(name):
    assert json.loads(page(f"schemas/{name}")) == json.loads(to_json(SCHEMAS[name])), (
        "run python docs/schemas/generate.py"
    )
    assert [field for field in SCHEMAS[name]["properties"] if f"`{field}`" not in page("records.md")] == []


@pytest.mark.parametrize(
    "record",
    [
        *examples("records.md", "json"),
        '{"group": 1, "id": 2, "sender": "ann", "text": "", "kind": null, "other": 0}',
        '{"group": "g", "id": "1", "sender": "ann"}',
        '{"group": "", "id": "1", "sender": "ann", "text": "hi"}',
        '{"group": "g", "id": "1", "kind": "delete"}',
        '{"group": "g", "id": "1", "kind": "forget"}',
        '{"group": "g", "id": "1", "kind": "edit", "text": null}',
    ],
)
def test_the_message_schema_agrees_with_the_parser(record):
    if jsonschema.Draft202012Validator(SCHEMAS["message.json"]).is_valid(json.loads(record)):
        assert parse_message(record).group
    else:
        with pytest.raises(InputError):
            parse_message(record)


def test_every_metric_is_explained():
    families = [family for family in REGISTRY.collect() if family.name.startswith("unsnarl")]
    names = {family.name + ("_total" if family.type == "counter" else "") for family in families}
    assert names == set(re.findall(r"`(unsnarl_\w+)`", page("operations.md")))


@pytest.mark.server
def test_the_examples_run_and_what_is_published_fits_the_schemas(rig):
    tool("kcat")
    broker, prefix = rig.connection.broker, rig.connection.prefix
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "UNSNARL_BROKER": broker, "UNSNARL_PREFIX": prefix}

    def here(example):
        return re.sub(r"\bchat\b", prefix, example).replace(LOCAL_BROKER, broker)

    rig.start()
    script = "".join(examples("kafka.md", "sh")).replace("unsnarl worker\n", "")
    done = subprocess.run(
        ["sh", "-ec", here(script)], env=environment, cwd=ROOT, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 10

    [subscriber] = examples("kafka.md", "python")
    with running([sys.executable, "-c", here(subscriber)], stdout=subprocess.PIPE) as process:
        assert b"team 1 Is the wifi down?\n" in process.stdout

    rig.publish(chat(300, n_groups=4))
    rig.send(to_json({}), None, 0)
    rig.events(300)
    for topic, name in ((ANNOTATED, "event"), (THREADS, "thread"), (DEAD_LETTERS, "dead-letter")):
        validator = jsonschema.Draft202012Validator(SCHEMAS[f"{name}.json"])
        for record in wait_until(lambda topic=topic: rig.records(topic), topic):
            if record.value:
                validator.validate(json.loads(record.value))
