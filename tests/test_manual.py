"""The README's and the general pages' commands and examples work as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_python_example_prints_what_the_page_shows(capsys):
    exec(blocks("docs/usage.md", "python")[0], {})
    assert capsys.readouterr().out == blocks("docs/usage.md", "text")[0]


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readme_takes_an_export_to_a_report(page, tmp_path):
    (tmp_path / "chat.txt").write_text(
        "14/03/2026, 09:02 - Ann Lee: Who has the key to the rehearsal room?\n"
        "14/03/2026, 09:03 - Bo: Ann, I have the key, back at noon\n"
    )
    commands = [line for block in blocks(page, "sh") for line in block.splitlines() if "chat.txt" in line]
    assert len(commands) >= 2
    for command in commands:
        arguments = shlex.split(command, comments=True)[1:]
        done = subprocess.run(
            [sys.executable, "-m", "unsnarl", *arguments], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert b"rehearsal room" in (
            (tmp_path / "chat.html").read_bytes() if "-o" in arguments else done.stdout
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("arguments", "absent", "extra"),
    [
        (["worker"], "faust", "kafka"),
        (["tail"], "aiokafka", "kafka"),
        (["train", "reply", "README.md", "-o", "unused"], "torch", "torch"),
        (["annotate", "unsnarl/sample.jsonl", "--profile", "accurate"], "torch", "torch"),
    ],
)
def test_a_missing_extra_names_its_install_command(arguments, absent, extra):
    program = f"import sys; sys.modules[{absent!r}] = None; from unsnarl.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"pip install '.[{extra}]'" in done.stderr and "Traceback" not in done.stderr
