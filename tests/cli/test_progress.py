from harness import api
from harness.cli import progress
from tests.support.commands import write_suite


def test_the_time_left_counts_work_under_way_and_not_what_was_resumed(monkeypatch, capsys):
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 60, 200, 200]).__next__)
    bar = progress.ProgressBar()
    for done, under_way in ((10, 0), (10, 5), (30, 0), (30, 0)):
        bar(api.Progress("m", done, 30, under_way))
    assert capsys.readouterr().err == "m: 10/30\nm: 10/30, about 3:00 left\nm: 30/30\n"


def test_the_engine_shows_progress_before_its_first_answer(tmp_path, gguf):
    heard = []

    suite = api.load_suite(write_suite(tmp_path / "suite", toml="[settings]\nmax_tokens = 3"))
    api.run(suite, gguf("Q4_0"), out=tmp_path / "run", threads=1, progress=heard.append)
    # Four of the five cases advance at once, and a prompt that has been read is half an answer.
    assert 2 <= max(each.under_way for each in heard if each.done == 0) < 4
    assert (heard[-1].done, heard[-1].under_way) == (5, 0)
