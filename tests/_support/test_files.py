"""Atomic writes, locked folders, and the commands that messages suggest."""

import errno
import os
import shlex
import sys

import pytest

from bunny_envs._support.files import write_atomically
from bunny_envs._support.folders import lock_folder
from bunny_envs.errors import shell_command

PARTIAL = ".policy.safetensors.0123abcd.partial"


def leave(folder, name=PARTIAL):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("half")
    return folder / name


def test_the_next_holder_of_a_lock_clears_only_its_own_partial_files(tmp_path):
    ours = [leave(tmp_path), leave(tmp_path / "blocks")]
    with lock_folder(tmp_path / "another run"):
        others = [leave(tmp_path / "another run"), leave(tmp_path, ".notes.partial")]
        with lock_folder(tmp_path):
            assert [file.exists() for file in ours + others] == [False, False, True, True]


def test_a_write_with_no_lock_clears_only_old_partial_files(tmp_path):
    old, new = leave(tmp_path), leave(tmp_path, ".other.0123abcd.partial")
    os.utime(old, (0, 0))
    write_atomically(tmp_path / "file", "whole")
    assert set(tmp_path.iterdir()) == {new, tmp_path / "file"}


def test_a_full_disk_keeps_the_old_file_and_names_it(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*file'$"):
        write_atomically(tmp_path / "file", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_suggested_command_is_quoted_for_the_platform(monkeypatch):
    words = ["bunny", "--set", "cards=my cards.csv", "C:\\runs\\a", "R&D\\", "it's", ""]
    monkeypatch.setattr(sys, "platform", "linux")
    assert shlex.split(shell_command(*words)) == words
    monkeypatch.setattr(sys, "platform", "win32")
    expected = 'bunny --set "cards=my cards.csv" C:\\runs\\a "R&D\\\\" "it\'s" ""'
    assert shell_command(*words) == expected
