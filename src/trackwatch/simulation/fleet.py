"""A simulated fleet: a year of approaches to one runway, with drift, a new procedure and events.

The profiles are kinematic sketches of an airliner's last minutes, not a flight model.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trackwatch.arrays import Floats
from trackwatch.storage import write_csv, write_parquet

NEW_PROCEDURE = "steep approach"
NEW_FROM_MONTH = 7
EVENTS = ("late gear", "high and fast", "speed loss", "reduced flaps")

_USUAL_SHARES = {"straight in": 0.5, "base turn": 0.3, "step down": 0.2}
_NEW_SHARE = 0.25
_EVENT_CHANCE = 0.02
_SPEED_DRIFT_KT = 0.7
"""Approach speeds creep up by this much a month, as the fleet flies heavier."""
_FEET_PER_KNOT_SECOND = 1.688
_ROLL_OUT_S = 20


@dataclass(frozen=True)
class Fleet:
    """The size of the simulation."""

    n_months: int = 12
    flights_per_month: int = 150


DEMO_FLEET = Fleet()


def write_demo_fleet(folder: Path, seed: int, fleet: Fleet = DEMO_FLEET) -> pd.DataFrame:
    """Write a long table for each month, and `fleet-feedback.csv` beside the folder.

    Returns the truth, with the columns `flight`, `month`, `procedure` and `event`.
    """
    rng = np.random.default_rng(seed)
    truth = []
    for number in range(fleet.n_months):
        month = f"{2025 + number // 12}-{number % 12 + 1:02}"
        tables = []
        for name, procedure, event, landing in _schedule(month, number, fleet, rng):
            columns = _approach(procedure, event, number, rng)
            time = landing + columns.pop("time_s").astype("timedelta64[s]")
            tables.append({"flight": np.full(len(time), name), "time": time} | columns)
            truth.append((name, month, procedure, event))
        table = pd.DataFrame({key: np.concatenate([t[key] for t in tables]) for key in tables[0]})
        write_parquet(table, folder / f"{month}.parquet")
    known = pd.DataFrame(truth, columns=["flight", "month", "procedure", "event"])
    write_csv(_feedback(known), folder.parent / "fleet-feedback.csv")
    return known


def _schedule(
    month: str, number: int, fleet: Fleet, rng: np.random.Generator
) -> Iterator[tuple[str, str, str, np.datetime64]]:
    landings_s = np.sort(rng.integers(6 * 3600, 27 * 86400, fleet.flights_per_month))
    for index, landing_s in enumerate(landings_s):
        procedure = str(rng.choice(list(_USUAL_SHARES), p=list(_USUAL_SHARES.values())))
        if number + 1 >= NEW_FROM_MONTH and rng.random() < _NEW_SHARE:
            procedure = NEW_PROCEDURE
        event = str(rng.choice(EVENTS)) if rng.random() < _EVENT_CHANCE else ""
        landing = np.datetime64(month, "s") + np.timedelta64(landing_s, "s")
        yield f"SIM{number + 1:02}-{index + 1:03}", procedure, event, landing


def _approach(
    procedure: str, event: str, number: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """One flight at 1 Hz, with times counted from touchdown."""
    time_s = np.arange(-float(rng.integers(300, 360)), _ROLL_OUT_S)

    def ramp(middle_s: float, width_s: float) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh((time_s - middle_s) / width_s))

    def bump(middle_s: float, width_s: float) -> Floats:
        return np.asarray(np.exp(-0.5 * ((time_s - middle_s) / width_s) ** 2))

    def wander(size: float) -> Floats:
        kernel = np.hanning(41)
        noise = np.convolve(rng.standard_normal(len(time_s) + 40), kernel, "valid")
        return np.asarray(size * noise / np.linalg.norm(kernel))

    steep = procedure == NEW_PROCEDURE
    slowing_s = rng.normal(-125 if steep else -175, 9)
    speed = rng.normal(135 + _SPEED_DRIFT_KT * number, 3) + wander(1.5)
    speed += rng.normal(40, 4) * (1 - ramp(slowing_s, 35))
    slope = np.full_like(time_s, np.radians(rng.normal(4.0 if steep else 3.0, 0.06)))
    if procedure == "step down":
        slope *= 1 - bump(rng.normal(-170, 7), 28) + 0.35 * bump(-90, 30)
    heading = rng.normal(0, 2.5) + wander(1.2)
    if procedure == "base turn":
        heading -= 90 * (1 - ramp(rng.normal(-140, 8), 16))
    flaps = 5 + 10.0 * (time_s > slowing_s - 20 + rng.normal(0, 5))
    flaps += 15.0 * (time_s > slowing_s + 35 + rng.normal(0, 5)) * (event != "reduced flaps")
    gear_s = rng.normal(-45, 5) if event == "late gear" else slowing_s + rng.normal(0, 8)
    thrust = rng.normal(38, 1.5) + wander(2) + 0.45 * flaps + 6 * (time_s > gear_s) - 6 * steep
    if event == "high and fast":
        speed += 20 * bump(-60, 45)
        slope *= 1 + 0.6 * bump(-45, 30)
    elif event == "speed loss":
        moment_s = rng.normal(-70, 15)
        speed -= 16 * bump(moment_s, 8)
        thrust += 25 * bump(moment_s + 8, 7)
    elif event == "reduced flaps":
        speed += 10 * ramp(slowing_s + 35, 20)

    descent = _FEET_PER_KNOT_SECOND * (speed - rng.normal(8, 4)) * np.tan(slope) * (time_s < 0)
    height = np.cumsum(descent[::-1])[::-1]
    height += wander(12) * np.minimum(1, height / 500)
    speed += 3.5 * np.minimum(-time_s, 0)
    return {
        "time_s": time_s,
        "height_ft": height.round(),
        "airspeed_kt": speed.round(1),
        "heading_deg": heading.round(1) % 360,
        "thrust_pct": thrust.round(1),
        "flaps_deg": flaps,
        "gear_down": 1.0 * (time_s > gear_s),
    }


def _feedback(truth: pd.DataFrame) -> pd.DataFrame:
    """What an analyst might say of the first flight of two of the kinds of event."""
    findings = {
        "late gear": ("confirmed", "gear lowered late"),
        "reduced flaps": ("acceptable", "planned landing with reduced flaps"),
    }
    first = truth.drop_duplicates("event").set_index("event")["flight"]
    rows = [(first[event], *findings[event]) for event in findings if event in first]
    return pd.DataFrame(rows, columns=["flight", "verdict", "note"])
