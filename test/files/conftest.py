"""A planted folder and a folder of journals for each test."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from file_trees import plant, program


@pytest.fixture
def folder(tmp_path):
    plant(tmp_path / "here")
    return tmp_path / "here"


@pytest.fixture
def journals(tmp_path):
    return tmp_path / "journals"


@pytest.fixture
def far_journals(tmp_path):
    """On another file system, where no hard link can keep a file."""
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("/dev/shm is not a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        yield Path(path)


@pytest.fixture
def own_binary(tmp_path):
    return Path(shutil.copy(program("-DHELD"), tmp_path))
