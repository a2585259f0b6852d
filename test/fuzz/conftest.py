"""A folder with seeds and a target, in which `closurex fuzz` is started."""

import os
import shutil
from pathlib import Path

import pytest
from support.build import compile_program


@pytest.fixture(scope="session")
def subject(tmp_path_factory):
    return compile_program(Path(__file__).parent / "programs/subject.c",
                           tmp_path_factory.mktemp("subject") / "subject")


@pytest.fixture
def folder(tmp_path, subject, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM_", "JOB_COMPLETION"))]:
        monkeypatch.delenv(name)
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/a").write_text("seed")
    shutil.copy(subject, tmp_path)
    return tmp_path
