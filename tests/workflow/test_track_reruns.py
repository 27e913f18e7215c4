import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
JAN, FEB, MAR = ALL = ("2025-01", "2025-02", "2025-03")
STAGES = ("cut_passages", "identify_trains", "score_areas", "judge_line")


def redo(*months):
    """The jobs expected, from the months of the last stages."""
    stages = zip(STAGES[-len(months) :], map(set, months), strict=True)
    return {**dict(stages), "write_report": set()}


def recordings(project, month):
    return sorted((project.folder / "raw {1}" / month).iterdir())


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.glob("*.parquet")}


def test_a_new_month_runs_only_its_own_jobs_and_the_report(grown_line):
    jobs = re.findall(r"^\[\d+/\d+\] (\w+) ?([\d-]*)", grown_line.said, re.MULTILINE)
    assert jobs == [*((stage, MAR) for stage in STAGES), ("write_report", ""), ("all", "")]


def test_a_killed_run_resumes_to_what_month_by_month_gave(grown_line, tmp_path):
    scratch = grown_line.copy_to(tmp_path, "results", ".snakemake")
    with scratch.killed_at(f"cut_passages/{FEB}*"):
        assert "another run is using this folder" in scratch.run(status=1)
    with scratch.killed_at(f"score_areas/{FEB}*"):
        pass
    assert not (scratch.results / "report.html").exists()
    scratch.run()
    assert len(scratch.tables()) == 13
    assert scratch.tables() == grown_line.tables()


def test_a_project_that_was_moved_has_nothing_to_do_and_still_says_what_it_left_out(line):
    said = line.run()
    assert "Nothing to be done" in said
    assert "notes.pdf: is not a recording" in said
    assert "notes.pdf" in line.tables()["skipped.csv"]


@pytest.mark.parametrize("change", ["late", "replaced", "removed"])
def test_a_changed_file_redoes_its_month_and_those_after_it(line, change):
    first, second, *_ = recordings(line, FEB)
    status = first.stat()
    if change == "removed":
        first.unlink()
    else:
        written = shutil.copy(second, first if change == "replaced" else first.with_stem("late"))
        os.utime(written, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert line.pending() == redo([FEB], [FEB, MAR], [FEB, MAR], [FEB, MAR])


def test_a_setting_redoes_the_stages_that_use_it(line):
    line.configure("  false_alarm_rate: 0.002\n")
    assert line.pending() == redo(ALL, ALL)


def test_feedback_redoes_the_months_from_its_date(line):
    (line.folder / "feedback.csv").write_text("area,verdict,date\nB,repaired,2025-02-10\n")
    assert line.pending() == redo([FEB, MAR], [FEB, MAR])


def test_reinstalling_redoes_nothing_and_new_code_redoes_its_stage(line, tmp_path):
    installed = tmp_path / "installed"
    for name in ("src", "workflow"):
        shutil.copytree(ROOT / name, installed / name, copy_function=shutil.copy)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, installed)
    assert line.pending(PYTHONPATH=str(installed / "src")) == {}

    shutil.rmtree(line.folder / ".snakemake")
    with (installed / "src/trackwatch/track/score.py").open("a") as source:
        source.write("CHANGED = True\n")
    assert line.pending(PYTHONPATH=str(installed / "src")) == redo(ALL, ALL)


def test_an_archived_month_outlasts_everything_until_it_is_forgotten(line):
    tables, history = line.tables(), contents(line.results / "history/track" / JAN)
    shutil.rmtree(line.folder / "raw {1}" / JAN)
    assert line.pending() == {"write_report": set()}

    shutil.rmtree(line.folder / ".snakemake")
    assert f"Archived track months: {JAN}." in line.run("--forceall")
    assert len(history) == 3
    assert contents(line.results / "history/track" / JAN) == history
    assert line.tables() == tables

    line.run(JAN, verb="forget")
    assert not list(line.results.rglob(JAN))
    assert line.pending() == redo([FEB, MAR], [FEB, MAR], [FEB, MAR])
