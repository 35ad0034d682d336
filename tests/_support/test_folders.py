"""Claiming a folder for results."""

import errno
import os

import pytest

from bunny_envs._support.folders import check_same, claim_folder
from bunny_envs.errors import InputError


def claim(folder, *allowed):
    with claim_folder(folder, "a test", "plan.json", allowed) as earlier:
        return earlier


def test_a_folder_must_be_new_or_hold_the_same_kind_of_work(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="in use, and not by a test"):
        claim(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        claim(tmp_path / "notes.txt")
    assert os.listdir(tmp_path) == ["notes.txt"]
    assert not claim(tmp_path, "*.txt")
    (tmp_path / "plan.json").write_text("{}")
    assert claim(tmp_path)


def test_a_held_folder_names_its_lock(tmp_path):
    with claim_folder(tmp_path, "a test", "plan.json"), pytest.raises(InputError, match=r"\.lock"):
        claim(tmp_path)


def test_a_disk_without_locks_is_refused_by_name(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.raises(InputError, match=f"Cannot lock {tmp_path}: No locks"):
        claim(tmp_path)


def test_only_terms_that_both_have_must_agree(tmp_path):
    check_same(tmp_path, "a test", {"seed": 1, "old": 2}, {"seed": 1, "new": 3})
    with pytest.raises(InputError, match=r"differs in its seed \(it has 1, not 2\)"):
        check_same(tmp_path, "a test", {"seed": 1}, {"seed": 2})
