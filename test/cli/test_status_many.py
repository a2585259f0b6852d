"""`closurex status` sums up many instances, finds those on other machines, and writes a page."""

import fcntl
import json
import os
import subprocess
import time
from html.parser import HTMLParser

from command_line import assert_refused, build, closurex
from support import paths
from support.fuzzer import fuzz
from support.processes import wait_for
from written_campaigns import described, instance, text_lines, timed

MARKUP = "<img src=x onerror=alert(1)>&amp;'\"<!--"
PLOT_HEADING = ("# relative_time, cycles_done, cur_item, corpus_count, pending_total, pending_favs,"
                " map_size, saved_crashes, saved_hangs, max_depth, execs_per_sec, total_execs, "
                "edges_found\n")


def fuzzer(**changes):
    return dict(run_time=1000, execs_done=5000, execs_per_sec=5.5, edges_found=30, total_edges=90,
                saved_crashes=2, saved_hangs=1, last_find=1500) | changes


def alive(folder):
    """As another machine's instance looks between two of afl-fuzz's summaries."""
    now = int(time.time())
    instance(folder, fuzzer(last_update=now - 30), last_update=now, **timed(10, forked=300))
    os.utime(folder / "fuzzer_stats", (now - 30, now - 30))
    os.utime(folder / "closurex_stats", (now + 600, now + 600))  # however slow this test is
    return folder


def test_many_instances_are_summed_up(tmp_path):
    for number in range(20):
        instance(tmp_path / f"out/done{number:02}", fuzzer(edges_found=number, execs_per_sec="inf"),
                 **timed(10, forked=300) | dict(threads_lost=int(number < 4)))
    alive(tmp_path / "out/far")
    lock = os.open(alive(tmp_path / "out/near"), os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    report = json.loads(closurex("status", "--json", "out", cwd=tmp_path).stdout)
    lines = text_lines("out", cwd=tmp_path)
    each = text_lines("--each", "out", cwd=tmp_path)
    os.close(lock)
    assert [(one["state"], one["running"]) for one in report["instances"][-3:]] == [
        ("finished", False), ("elsewhere", False), ("running", True)]
    assert len(report["summary"]["warnings"][0]["folders"]) == 4
    assert lines[:7] == [
        "out: 22 instances: 1 running here, 1 on other machines, 20 finished",
        "speed 11 runs a second", "runs 110000", "edges 30 of 90, in the instance that has most",
        "saved crashes 44, hangs 22", "elsewhere out/far",
        "instances 22: faster than the fork server: out/done00, out/done01, out/done02 and 19 more"]
    assert "in out/done00, out/done01, out/done02 and 1 more" in lines
    assert "out/far (running on another machine): faster than the fork server" in each


def test_files_written_at_once_are_watched_for_another_write(tmp_path):
    now = int(time.time())
    instance(tmp_path, fuzzer(last_update=now), last_update=now)
    assert described(tmp_path)["state"] == "finished"
    touching = "while touch fuzzer_stats closurex_stats; do sleep .1; done"
    with subprocess.Popen(["sh", "-c", touching], cwd=tmp_path) as writer:
        try:
            wait_for(lambda: described(tmp_path)["state"] == "elsewhere", "the writes to be seen")
        finally:
            writer.kill()


def test_fresh_copy_of_an_old_campaign_is_finished(tmp_path):
    os.utime(instance(tmp_path) / "fuzzer_stats", (2000, 2000))
    assert described(tmp_path)["state"] == "finished"


class Page(HTMLParser):
    def __init__(self, *arguments, cwd):
        super().__init__()
        self.tags, self.text, self.lines = [], "", []
        done = closurex("status", "--html", *arguments, cwd=cwd)
        assert done.returncode == 0, done.stderr
        self.feed(done.stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href", "onerror"} & dict(attributes).keys()
        if tag == "polyline":
            points = dict(attributes)["points"].split()
            self.lines.append([205 - float(point.split(",")[1]) for point in points])

    def handle_data(self, data):
        self.text += data


def test_page_draws_the_best_edges_and_the_sum_of_speeds(tmp_path):
    def plot(folder, rows, end="\n"):
        text = PLOT_HEADING + "".join(f"{at}, 0, 0, 1, 0, 0, 1%, 0, 0, 1, inf, {execs}, {edges}\n"
                                      for at, execs, edges in rows) + "1199, 0, 0, 1, 0, 0, 1, 0, 0"
        (folder / "plot_data").write_bytes(text.replace("\n", end).encode())

    plot(instance(tmp_path / "early", fuzzer(run_time=1200, execs_done=12000, edges_found=30)),
         [(5, 50, 10), (595, 5950, 20), (9, 1, 99)])
    plot(instance(tmp_path / "late", fuzzer(run_time=600, execs_done=24000, edges_found=30)),
         [(305, 12200, 50)], "\r\n")
    edges, speed = ([round(height / 195 * 50) for height in line]
                    for line in Page(".", cwd=tmp_path).lines)
    assert edges == [10] * 59 + [20] * 31 + [50] * 30
    assert speed == [10] * 60 + [50] * 60


def test_page_keeps_text_as_text(tmp_path):
    instance(tmp_path / MARKUP / MARKUP, **timed(1000, forked=1000), in_the_way=f"{MARKUP}\x1b")
    (tmp_path / "bundles" / MARKUP).mkdir(parents=True)
    page = Page(MARKUP, cwd=tmp_path)
    assert "img" not in page.tags and "script" not in page.tags
    assert f"start-up: {MARKUP}\\x1b." in page.text and f"Campaign {MARKUP}" in page.text
    assert f"{MARKUP} This bundle cannot be read" in page.text
    assert "has not yet written figures over time" in page.text


def test_page_without_bundles(tmp_path):
    assert "No bundles were found" in Page(instance(tmp_path), cwd=tmp_path).text
    assert_refused(closurex("status", "--html", "--bundles", "gone", tmp_path), "folder gone")


def test_page_of_a_real_campaign_lists_the_bug_that_triage_found(tmp_path):
    campaign = fuzz(tmp_path, [build("complainer", tmp_path, "-g")], execs=200)
    (campaign.instance / "crashes/id:000000,sig:06").write_text("crash now")
    subprocess.run([paths.CLOSUREX, "triage", "--no-sandbox", campaign.out], cwd=tmp_path,
                   check=True)
    page = Page(campaign.out, cwd=tmp_path)
    assert "1 bundle, one for each bug" in page.text and " in main (complainer.c:" in page.text
    assert "<script>" in page.text and "script" not in page.tags
