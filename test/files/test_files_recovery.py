"""After kill -9 of a whole campaign, the undoing is finished and nothing is overwritten."""

import time

import pytest

from file_trees import (CREATE, HANG, OVERWRITE, RENAME, UNLINK, WRITE_HELD, kill_everything,
                        listing, recover, serve, step, unfinished)
from support.processes import wait_for

DAMAGE = (step(OVERWRITE, "a") + step(UNLINK, "d/x") + step(RENAME, "d/y", "two") + step(WRITE_HELD)
          + step(CREATE, "new") + step(HANG))


@pytest.fixture
def before(folder, journals, own_binary):
    """The files as they were before a campaign that was killed in the middle of a run."""
    planted = listing(folder)
    server = serve(own_binary, folder, journals)
    server.begin(DAMAGE)
    wait_for((folder / "tree/new").exists, "the damage")
    kill_everything(server, own_binary, journals)
    assert listing(folder) != planted
    return planted


def set_aside(journals):
    return sorted(path.read_text() for path in journals.glob("*.aside/*-*"))


def test_the_next_start_finishes_the_undoing(folder, journals, own_binary, before):
    with serve(own_binary, folder, journals) as server:
        assert listing(folder) == before
        assert "rolling back what a killed campaign left" in server.stderr()


def test_what_the_user_has_changed_since_stays(folder, journals, before):
    time.sleep(0.1)  # beyond the campaign's last sign of life
    for name in ("tree/a", "tree/d/x", "tree/two", "tree/new", "held"):
        (folder / name).write_text(f"mine {name}")
    done = recover(journals)
    assert (done.returncode, unfinished(journals)) == (0, [])
    for name in ("tree/a", "tree/d/x", "tree/two", "tree/new", "held"):
        assert (folder / name).read_text() == f"mine {name}"
        assert str(folder / name) in done.stderr
    assert set_aside(journals) == ["precious ../held\n", "precious a\n", "precious d/x\n"]


def test_a_change_at_the_moment_of_the_kill_is_kept_too(folder, journals, own_binary):
    server = serve(own_binary, folder, journals)
    server.begin(DAMAGE)
    wait_for((folder / "tree/new").exists, "the damage")
    (folder / "tree/a").write_text("mine")
    kill_everything(server, own_binary, journals)
    assert str(folder / "tree/a") in recover(journals).stderr
    assert (folder / "tree/a").read_text() == "precious a\n"
    assert "mine" in set_aside(journals)


def test_a_folder_that_is_gone_loses_nothing(folder, journals, before):
    (folder / "tree").rename(folder / "moved")
    assert recover(journals).returncode == 0
    assert {"precious a\n", "precious d/x\n"} <= set(set_aside(journals))


def test_a_damaged_journal_is_kept_and_named(folder, journals, own_binary, before):
    [journal] = unfinished(journals)
    with (journal / "log").open("r+b") as log:
        log.truncate(5000)
    done = recover(journals)
    assert done.returncode == 1 and f"Keep {journal}" in done.stderr
    with pytest.raises(Exception, match="still to be undone"):
        serve(own_binary, folder, journals)


def test_a_running_campaign_is_left_alone(folder, journals, own_binary):
    with serve(own_binary, folder, journals) as server:
        server.begin(DAMAGE)
        wait_for((folder / "tree/new").exists, "the damage")
        assert "0 journals finished, 1 in use" in recover(journals).stdout
        assert (folder / "tree/new").exists()
