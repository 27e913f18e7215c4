import subprocess
import sys
from pathlib import Path

from trackwatch.simulation.fleet import Fleet, write_demo_fleet
from trackwatch.simulation.line import Line, write_demo_line

SNAKEFILE = Path(__file__).parents[2] / "Snakefile"


def test_plain_snakemake_runs_lints_and_reports_all_three_studies(project):
    write_demo_line(project.folder / "line", 0, Line(n_areas=2, n_months=1, trains_per_month=180))
    write_demo_fleet(project.folder / "fleet", 0, Fleet(n_months=1, flights_per_month=30))
    project.configure(
        "track: {recordings: line}\n"
        "flights: {recordings: fleet, min_flights: 20}\n"
        "paper: {areas: [A, B], damaged_since: 2025-01-25}\n"
    )
    for options in (["--cores", "all"], ["--lint"], ["--report", "workflow.html"]):
        command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, *options]
        done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    tables = ("areas.csv", "findings.csv", "passages.parquet", "trains.csv")
    assert set(project.tables()) == {
        "skipped.csv",
        "flights/2025-01/flights.csv",
        *(f"track/2025-01/{name}" for name in tables),
    }
    assert list(project.results.glob("paper/figures/figure12*.pdf"))
    assert "score_areas" in (project.folder / "workflow.html").read_text()
