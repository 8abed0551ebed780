import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "exports.md"


def test_the_python_example_reads_the_csv_example(save, tmp_path, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    save(blocks["csv"], "choir.csv")
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    assert capsys.readouterr().out == "Ines None\nTom 1\n"
