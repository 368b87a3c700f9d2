"""rossi.files, and the functions of the package that write through it."""

import errno
import os
import resource
import subprocess
import sys

import pytest
from conftest import PYTHON_PACKAGE
from rossi import files
from rossi.generators import merged_clusters


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.txt"
    path.write_text("old")
    return path


def is_untouched(old):
    return old.read_text() == "old" and os.listdir(old.parent) == [old.name]


def test_an_existing_file_is_replaced_only_by_force(old):
    clusters = merged_clusters(1, 2)
    with pytest.raises(FileExistsError, match="force"):
        clusters.save(old)
    assert is_untouched(old)
    clusters.save(old, force=True)
    assert old.read_text().startswith("cluster,x,y,charge\n0,")


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "old.txt"
    with pytest.raises(FileExistsError), files.writing(path):
        path.write_text("old")
    assert is_untouched(path)


def test_an_interrupted_write_leaves_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), files.writing(old, force=True) as file:
        file.write(b"new")
        file.flush()
        raise KeyboardInterrupt
    assert is_untouched(old)


def test_a_failed_close_is_reported_and_leaves_the_old_file(old):
    """The text fits Python's buffer, so the disk refuses it only when the file is closed."""
    script = "import sys, rossi.files; rossi.files.write_text(sys.argv[1], 'x' * 99, force=True)"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, old],
        cwd=PYTHON_PACKAGE,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert f"File too large: '{old}'" in done.stderr and is_untouched(old)
    with pytest.raises(OSError, match=r"No space left.*/dev/full"):
        files.write_text("/dev/full", "x")


def test_a_failed_sync_leaves_the_old_file(old, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"old\.txt"):
        files.write_text(old, "new", force=True)
    assert is_untouched(old)


def test_a_link_and_the_permissions_outlive_a_replacement(old):
    link = old.with_name("link")
    link.symlink_to(old)
    old.chmod(0o600)
    files.write_text(link, "new", force=True)
    assert link.is_symlink() and old.read_text() == "new" and old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_no_output_under_any_name(old, link):
    link(old, old.with_name("link"))
    with pytest.raises(ValueError, match="also an input"):
        files.check_outputs([old.with_name("link")], [old], force=True)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [(["a", "./a"], "twice"), (["."], "is a folder"), (["nowhere/a"], "no folder")],
)
def test_outputs_that_cannot_work_are_refused(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        files.check_outputs(outputs, [], force=True)
