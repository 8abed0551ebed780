"""No command overwrites its input, and a failed write leaves the earlier file."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from unsnarl.errors import InputError, OutputError
from unsnarl.exports import Source
from unsnarl.output import replace_file

MESSAGE = '{"group": "g", "id": "1", "sender": "ines", "text": "hi"}\n'
LOG = "[10:00:00] <ines> hi\n"


def unsnarl(*arguments, **streams):
    command = [sys.executable, "-m", "unsnarl", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)


def test_the_input_is_refused_under_any_name(save, tmp_path):
    log = save(LOG, "#choir/2025-02-21.log")
    photo = save(b"\xff\xd8", "#choir/photos/hall.jpg")
    (tmp_path / "soft.html").symlink_to(log)
    (tmp_path / "hard.html").hardlink_to(photo)
    for output in (log, photo, tmp_path / "soft.html", tmp_path / "hard.html"):
        with pytest.raises(InputError, match="another name"):
            Source(log.parent).check_output(output)
    with pytest.raises(InputError, match="one of the inputs"):
        Source(log).check_output(photo, also_read=photo)


def test_a_chat_is_refused_since_a_pipe_may_come_from_it(save):
    with pytest.raises(InputError, match="another name"):
        Source("-").check_output(save(MESSAGE))


def test_an_earlier_page_may_be_replaced_even_in_the_export(save):
    folder = save(LOG, "#choir/2025-02-21.log").parent
    Source(folder).check_output(folder / "new.html")
    Source(folder).check_output(save("<!doctype html><title>Choir · unsnarl</title>", "#choir/old.html"))
    Source(folder).check_output(save("anything", "page.html"))


def test_a_failed_write_leaves_the_earlier_file(save):
    path = save("earlier", "page.html")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(OutputError, match=r"page\.html: File too large"), replace_file(path) as page:
            page.write(b"x" * 2000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [(one.name, one.read_text()) for one in path.parent.iterdir()] == [("page.html", "earlier")]


def test_a_replaced_file_keeps_its_link_and_permissions(save, tmp_path):
    path, link = save("earlier"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with replace_file(link) as page:
        page.write(b"later")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "later", 0o600)


@pytest.mark.slow
def test_commands_leave_their_input_alone(save):
    path = save(MESSAGE)
    with path.open() as chat:
        assert unsnarl("report", "-", "-o", path, stdin=chat).returncode == 2
    with path.open("a") as chat:
        assert "send it elsewhere" in unsnarl("annotate", path, stdout=chat).stderr
    assert path.read_text() == MESSAGE


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--version"], ["annotate", "-"], ["threads", "--json", "-"]])
def test_a_full_disk_is_one_plain_line(arguments):
    with Path("/dev/full").open("w") as full:
        done = unsnarl(*arguments, input=MESSAGE, stdout=full)
    assert (done.returncode, done.stderr) == (1, "unsnarl: cannot write: No space left on device\n")
