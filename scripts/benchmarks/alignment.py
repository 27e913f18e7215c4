"""Time `align` against the exhaustive search, on one thread, and measure the errors of both."""

import time

import numpy as np
from plain_alignment import SCALES, align_exhaustively, draw_passages
from threadpoolctl import threadpool_limits

from trackwatch import align

SEED = 2027
CASES = [  # Label, passages, reference length, quiet samples around each passage.
    ("130 passages of 7,346 samples", 130, 7346, 1000),
    ("2,000 passages", 2000, 7346, 1000),
    ("1 passage", 1, 7346, 1000),
    ("500 samples", 130, 500, 70),
    ("50,000 samples", 130, 50_000, 7000),
    ("In 60,000 samples of quiet", 130, 7346, 60_000),
]


def worse_end(found, shifts, scales, length):
    """The error in samples at whichever end of the passage is further off."""
    start = found[0] - shifts
    return np.maximum(abs(start), abs(start + (found[1] - scales) * (length - 1)))


def timed(work, repeats):
    """The result, and the least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return result, min(times)


def measure(count, length, margin, rng):
    signals, *truth, reference = draw_passages(count, (0.5, 2), rng, length, margin)
    ours, ours_s = timed(lambda: align(signals, reference), 5)
    errors = worse_end((ours.shift, ours.scale), *truth, length)

    signals, *truth, reference = draw_passages(8, SCALES[[0, -1]], rng, length, margin)
    plain, plain_s = timed(lambda: [align_exhaustively(row, reference) for row in signals], 1)
    ours_ms, plain_ms = 1e3 * ours_s / count, 1e3 * plain_s / len(signals)
    return (
        f"{ours_ms:.3f} | {plain_ms:.0f} | {plain_ms / ours_ms:.0f} | {np.median(errors):.2f} | "
        f"{errors.max():.1f} | {np.median(worse_end(np.array(plain).T, *truth, length)):.1f}"
    )


def main():
    print(
        "| Case | `align`, ms | Exhaustive, ms | Ratio | Median error | Largest error "
        "| Exhaustive, median error |\n|---|---|---|---|---|---|---|"
    )
    rng = np.random.default_rng(SEED)
    for label, *case in CASES:
        print(f"| {label} | {measure(*case, rng)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
