# Following a fleet's flights. Raw files are read once; then each month takes the previous one's state.

from trackwatch.planning.flights import plan_flights
from trackwatch.planning.months import Chain

CHAINS["flights"] = FLEET = RUN.plan("flights", Chain, plan_flights)
FLIGHT_MONTH = WORK / "flights/{month}"


rule extract_flights:
    """Find the flights in a share of a month's files, and keep the chosen phase of each."""
    input:
        # A shard's name changes with all that it depends on, so its age does not matter.
        listing=ancient(FLEET.pattern("listing.json")),
    output:
        phases=FLEET.pattern("phases.parquet"),
        skipped=FLEET.pattern("skipped.parquet"),
    log:
        LOGS / "extract_flights/{month}-{shard}.log",
    wildcard_constraints:
        shard=FLEET.live,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda w, attempt: megabytes_for(1000 + 20 * FLEET.months[w.month].shard_s, attempt),
        runtime=lambda w, attempt: minutes_for(5 * FLEET.months[w.month].shard_s, attempt),
    params:
        settings=CONFIG.flights,
    script:
        "../scripts/extract_flights.py"


rule score_flights:
    """Score a month's flights against the clusters so far, and then learn from them."""
    input:
        RUN.stamp_path("flights/score_flights"),
        RUN.stamp_path("flights/{month}"),
        phases=lambda w: FLEET.files(w.month, "phases.parquet"),
        feedback=RUN.stamp_path("flights/{month}-feedback"),
        previous=lambda w: FLEET.previous(w.month, FLIGHT_MONTH / "state.npz"),
        previous_waiting=lambda w: FLEET.previous(w.month, FLIGHT_MONTH / "waiting.parquet"),
    output:
        verdicts=FLIGHT_MONTH / "verdicts.parquet",
        summary=FLIGHT_MONTH / "summary.json",
        state=FLIGHT_MONTH / "state.npz",
        waiting=FLIGHT_MONTH / "waiting.parquet",
    log:
        LOGS / "score_flights/{month}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_mb(15),
        runtime=runtime_min(0.3),
    params:
        settings=CONFIG.flights,
    script:
        "../scripts/score_flights.py"


rule publish_flights:
    """Bring each month's flights.csv up to date, and gather all months for the report."""
    input:
        RUN.stamp_path("flights/publish_flights"),
        RUN.stamp_path("flights/tables"),
        verdicts=expand(rules.score_flights.output.verdicts, month=FLEET.months),
        summaries=expand(rules.score_flights.output.summary, month=FLEET.months),
    output:
        verdicts=WORK / "flights/verdicts.parquet",
        summary=WORK / "flights/summary.json",
        skipped=WORK / "flights/skipped.parquet",
    log:
        LOGS / "publish_flights.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_mb(10),
        runtime=runtime_min(0.2),
    params:
        settings=CONFIG.flights,
        months=list(FLEET.months),
        folder=str(RESULTS / "flights"),
    script:
        "../scripts/publish_flights.py"


FLIGHT_RESULTS = [rules.publish_flights.output.verdicts, rules.publish_flights.output.summary]
FLIGHT_SKIPPED = [file for month in FLEET.months for file in FLEET.files(month, "skipped.parquet")]
FLIGHT_SKIPPED.append(rules.publish_flights.output.skipped)

if CONFIG.demo:

    rule compare_flight_updates:
        """Follow the demo's fleet with the published update, with ours, and with full refits."""
        input:
            RUN.stamp("flights/compare", code=RUN.code("compare_flight_updates")),
            verdicts=rules.publish_flights.output.verdicts,
        output:
            table=report(RESULTS / "flights/comparison.csv", category="Flights"),
            png=report(RESULTS / "flights/comparison.png", category="Flights"),
            pdf=RESULTS / "flights/comparison.pdf",
            months=WORK / "flights/comparison.parquet",
        log:
            LOGS / "compare_flight_updates.log",
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=memory_mb(10),
            runtime=runtime_min(5),
        params:
            settings=CONFIG.flights,
        script:
            "../scripts/compare_flight_updates.py"

    FLIGHT_RESULTS += [
        rules.compare_flight_updates.output.months,
        rules.compare_flight_updates.output.png,
    ]
