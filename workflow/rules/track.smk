# Monitoring a line. Raw files are read once; then each month takes the previous one's state.

from trackwatch.planning.track import TrackPlan, plan_track

TRACK = RUN.plan("track", TrackPlan, plan_track)
CHAINS["track"] = LINE = TRACK.chain
TRACK_MONTH = WORK / "track/{month}"


rule cut_passages:
    """Find the passages in a share of a month's files, and keep an outline of each."""
    input:
        # A shard's name changes with all that it depends on, so its age does not matter.
        listing=ancient(LINE.pattern("listing.json")),
    output:
        outlines=LINE.pattern("outlines.parquet"),
        silences=LINE.pattern("silences.parquet"),
        skipped=LINE.pattern("skipped.parquet"),
    log:
        LOGS / "cut_passages/{month}-{shard}.log",
    wildcard_constraints:
        shard=LINE.live,
    # The oldest month first, so that the chain of months can start while the rest are read.
    priority: lambda w: 1 + sum(month > w.month for month in LINE.months)
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda w, attempt: megabytes_for(600 + 10 * LINE.months[w.month].shard_s, attempt),
        runtime=lambda w, attempt: minutes_for(LINE.months[w.month].shard_s, attempt),
    params:
        settings=CONFIG.track,
    script:
        "../scripts/cut_passages.py"


rule identify_trains:
    """Link the passages of one train along the line, and tell its type."""
    input:
        RUN.stamp_path("track/identify_trains"),
        RUN.stamp_path("track/{month}"),
        outlines=lambda w: LINE.files(w.month, "outlines.parquet"),
        previous=lambda w: LINE.previous(w.month, TRACK_MONTH / "trains.npz"),
    output:
        links=TRACK_MONTH / "links.parquet",
        trains=TRACK_MONTH / "trains.parquet",
        state=TRACK_MONTH / "trains.npz",
    log:
        LOGS / "identify_trains/{month}.log",
    priority: FIRST
    localrule: TRACK.is_small
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_mb(0.1),
        runtime=runtime_min(0.01),
    params:
        settings=CONFIG.track,
        areas=lambda w: TRACK.areas(w.month),
    script:
        "../scripts/identify_trains.py"


rule score_areas:
    """Score each passage in a block of areas against its area's healthy baseline."""
    input:
        RUN.stamp_path("track/score_areas"),
        outlines=lambda w: LINE.files(w.month, "outlines.parquet"),
        links=TRACK_MONTH / "links.parquet",
        feedback=RUN.stamp_path("track/{month}-feedback"),
        month=RUN.stamp_path("track/{month}"),
        previous=lambda w: TRACK.previous_block(
            w.month, int(w.block), TRACK_MONTH / f"block-{w.block}.npz"
        ),
        previous_line=lambda w: LINE.previous(w.month, TRACK_MONTH / "line.npz"),
    output:
        scores=TRACK_MONTH / "block-{block}.parquet",
        waveforms=TRACK_MONTH / "block-{block}.json",
        state=TRACK_MONTH / "block-{block}.npz",
    log:
        LOGS / "score_areas/{month}-{block}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=lambda w, attempt: megabytes_for(4 * TRACK.block_mb(w.month), attempt),
        runtime=lambda w, attempt: minutes_for(0.2 * TRACK.block_mb(w.month), attempt),
    params:
        settings=CONFIG.track,
        areas=lambda w: list(TRACK.blocks[w.month][int(w.block)]),
    script:
        "../scripts/score_areas.py"


rule judge_line:
    """Tell track, vehicles and sensors apart, and give each area its verdict."""
    input:
        RUN.stamp_path("track/judge_line"),
        RUN.stamp_path("track/{month}"),
        scores=lambda w: TRACK.each_block(w.month, rules.score_areas.output.scores),
        waveforms=lambda w: TRACK.each_block(w.month, rules.score_areas.output.waveforms),
        silences=lambda w: LINE.files(w.month, "silences.parquet"),
        trains=TRACK_MONTH / "trains.parquet",
        feedback=RUN.stamp_path("track/{month}-feedback"),
        previous=lambda w: LINE.previous(w.month, TRACK_MONTH / "line.npz"),
    output:
        passages=RESULTS / "track/{month}/passages.parquet",
        areas=RESULTS / "track/{month}/areas.csv",
        findings=RESULTS / "track/{month}/findings.csv",
        trains=RESULTS / "track/{month}/trains.csv",
        evidence=TRACK_MONTH / "evidence.json",
        state=TRACK_MONTH / "line.npz",
    log:
        LOGS / "judge_line/{month}.log",
    priority: FIRST
    localrule: TRACK.is_small
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_mb(0.3),
        runtime=runtime_min(0.2),
    params:
        settings=CONFIG.track,
        areas=lambda w: TRACK.areas(w.month),
    script:
        "../scripts/judge_line.py"


TRACK_RESULTS = expand(rules.judge_line.output, month=LINE.months)
TRACK_SKIPPED = [file for month in LINE.months for file in LINE.files(month, "skipped.parquet")]
