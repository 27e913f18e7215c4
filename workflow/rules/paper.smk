# The track paper's experiments on two areas of the line, and its figures and tables.

from trackwatch.paper.sources import PaperPlan
from trackwatch.planning.history import HISTORY
from trackwatch.planning.paper import plan_paper
from trackwatch.report.paper_captions import CAPTIONS, SEVERITY

PAPER = RESULTS / "paper"
PAPER_REACH = WORK / "paper/reach.json"
PAPER_PLAN = RUN.plan("paper", PaperPlan, lambda run: plan_paper(run, TRACK.chain, PAPER_REACH))


rule draw_passages:
    """Draw healthy and damaged passages at full rate, and align them to one standard signal."""
    input:
        RUN.stamp_path("paper/draw_passages"),
    output:
        draw=WORK / "paper/draw.npz",
        reach=PAPER_REACH,
    log:
        LOGS / "draw_passages.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda _, attempt: megabytes_for(1500, attempt),
        runtime=lambda _, attempt: minutes_for(300, attempt),
    params:
        # The plan is no input, because most changes to it leave the draw as it is.
        plan=WORK / "plans/paper.json",
        kept=RESULTS / HISTORY / "paper",
        track=CONFIG.track,
        settings=CONFIG.paper,
    script:
        "../scripts/draw_passages.py"


rule run_scenarios:
    """Fit each method to the matrices A, B, A-B and B-A, and tabulate its calls."""
    input:
        RUN.stamp_path("paper/run_scenarios"),
        draw=rules.draw_passages.output.draw,
    output:
        multiext(f"{PAPER}/tables/table2_single_area", ".csv", ".tex"),
        multiext(f"{PAPER}/tables/table3_across_areas", ".csv", ".tex"),
        PAPER / "tables/figure09_latent_dimension.csv",
        PAPER / "tables/passages.csv",
        summary=PAPER / "summary.json",
        fits=WORK / "paper/fits.npz",
    log:
        LOGS / "run_scenarios.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda _, attempt: megabytes_for(1000, attempt),
        runtime=lambda _, attempt: minutes_for(30, attempt),
    params:
        n_components=CONFIG.paper.n_components,
        false_alarm_rate=CONFIG.track.false_alarm_rate,
        simulated=CONFIG.demo is not None,
    script:
        "../scripts/run_scenarios.py"


rule draw_paper_figures:
    """Draw the counterparts of Figures 3 to 12, and the figures that the paper lacks."""
    input:
        RUN.stamp_path("paper/draw_paper_figures"),
        draw=rules.draw_passages.output.draw,
        fits=rules.run_scenarios.output.fits,
    output:
        png=report([PAPER / f"figures/{name}.png" for name in CAPTIONS], category="Track paper"),
        pdf=[PAPER / f"figures/{name}.pdf" for name in CAPTIONS],
    log:
        LOGS / "draw_paper_figures.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda _, attempt: megabytes_for(1000, attempt),
        runtime=lambda _, attempt: minutes_for(30, attempt),
    params:
        simulated=CONFIG.demo is not None,
    script:
        "../scripts/draw_paper_figures.py"


PAPER_RESULTS = [*rules.run_scenarios.output, *rules.draw_paper_figures.output]

if CONFIG.demo:

    rule measure_severity:
        """Measure how severe each kind of simulated damage must be for each method to find it."""
        input:
            RUN.stamp_path("paper/measure_severity"),
        output:
            table=PAPER / f"tables/{SEVERITY}.csv",
            png=report(PAPER / f"figures/{SEVERITY}.png", category="Track paper"),
            pdf=PAPER / f"figures/{SEVERITY}.pdf",
        log:
            LOGS / "measure_severity.log",
        priority: FIRST
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=lambda _, attempt: megabytes_for(1000, attempt),
            runtime=lambda _, attempt: minutes_for(60, attempt),
        params:
            seed=CONFIG.demo.seed,
            n_components=CONFIG.paper.n_components,
            false_alarm_rate=CONFIG.track.false_alarm_rate,
        script:
            "../scripts/measure_severity.py"

    PAPER_RESULTS += rules.measure_severity.output
