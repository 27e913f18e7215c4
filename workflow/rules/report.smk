# The one page to open first.


rule write_report:
    """Present every study's results, and list the data that was left out."""
    input:
        outcome=stamp_outcome(RUN, CHAINS),
        tables=TRACK_RESULTS,
        evidence=[file for file in TRACK_RESULTS if file.endswith("evidence.json")],
        passages=[file for file in TRACK_RESULTS if file.endswith("passages.parquet")],
        flights=FLIGHT_RESULTS,
        paper=PAPER_RESULTS,
        skipped=TRACK_SKIPPED + FLIGHT_SKIPPED,
    output:
        report=report(RESULTS / "report.html", category="Results"),
        skipped=report(RESULTS / "skipped.csv", category="Results"),
        unread=WORK / "unread.parquet",
    log:
        LOGS / "write_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda _, attempt: megabytes_for(1000, attempt),
        runtime=lambda _, attempt: minutes_for(60, attempt),
    params:
        paper=[str(RESULTS / "paper")] if CONFIG.paper else [],
    script:
        "../scripts/write_report.py"
