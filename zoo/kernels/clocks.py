"""Following a real clock through its stamps, one reading at a time and from the past alone."""

import numpy as np

from zoo.kernels.jit import kernel

# A recording's state: its clock, then what `follow` has seen so far.
STEP, JITTER, SLACK, SLOW, TICK, STAMP, PLACE, STARTING, OWED, STRICT = range(10)
_DRIFT = 0.04  # of a step, by which a clock may run fast or slow and keep its nominal rate
_STRICT_READINGS = 64  # after a correction, for which no drift is forgiven
_BLOCK = 24  # arrivals over which drift is too small to pass for jitter
_MARGIN = 1.5
_MOST_EARLY = 3  # beats


def new_states(
    count: int, step: float, jitter: float, slack: float, slow: bool = False
) -> np.ndarray:
    """`slow` says that keeping each reading at its time matters more than a step of its own."""
    states = np.zeros((count, STRICT + 1))
    states[:, [STEP, JITTER, SLACK, SLOW, TICK]] = step, jitter, slack, slow, np.nan
    return states


@kernel
def _repeats(values: np.ndarray, row: int) -> bool:
    for channel in range(values.shape[1]):
        this, last = values[row, channel], values[row - 1, channel]
        if this != last and (this == this or last == last):
            return False
    return True


@kernel
def follow(
    times: np.ndarray, values: np.ndarray, bounds: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each reading of a regular signal, its tick and its step's number. `states` move on.

    A tick is one step after the last, but never before the reading's stamp nor more than the
    slack after it. A reading that is later than jitter explains leaves empty steps behind it.
    Readings share a step only if they keep coming faster than the clock, or if a slow signal has
    one between its ticks.
    """
    ticks, places = np.empty(len(times)), np.empty(len(times))
    for owner, state in enumerate(states):
        step, jitter, slack = state[STEP], state[JITTER], state[SLACK]
        tick, stamp, place = state[TICK], state[STAMP], state[PLACE]
        starting = state[STARTING]  # in the first packet, which may be only the end of one
        owed, strict = state[OWED], state[STRICT]  # time, in steps, that no step accounts for
        rate, slow = 1 / step, state[SLOW]
        room = (0.9 if slow else 8.0) + jitter * rate
        for row in range(bounds[owner], bounds[owner + 1]):
            time = times[row]
            doubled = time == stamp and row > bounds[owner] and 2 * slack < step
            if tick != tick:
                tick, place, starting = time, place + np.round(time * rate), 1.0
            elif not (doubled and _repeats(values, row)):
                late, steps = (time - tick) * rate - 1, 1.0
                if starting and time - stamp > step / 2:
                    starting = 0.0
                    if 0.5 < late < slack * rate:
                        tick, late = time - step, 0.0
                if late > max(0.5, jitter * rate):
                    steps += np.floor(late + 0.5)
                elif slow and -late > max(0.5, slack * rate):
                    steps = 0.0
                moved = max(min(tick + steps * step, time + slack), time, tick) - tick
                error = moved * rate - steps if steps < 4 else 0.0
                owed, strict = owed + error, max(strict - 1, 0.0)
                if not strict:
                    owed -= min(max(owed, -_DRIFT), _DRIFT)
                if abs(owed) > room and owed * error > 0:
                    steps += np.sign(owed)
                    owed, strict = owed - np.sign(owed), _STRICT_READINGS
                tick, place = max(tick + moved, time), place + steps
            ticks[row], places[row], stamp = tick, place, time
        state[TICK], state[STAMP], state[PLACE] = tick, stamp, place
        state[STARTING], state[OWED], state[STRICT] = starting, owed, strict
    return ticks, places


@kernel
def follow_beats(
    times: np.ndarray, intervals: np.ndarray, bounds: np.ndarray, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each beat, its tick and the time that is missing before it. `states` move on.

    The intervals' own sum is the clock. Stamps only bound it, as in `follow`, and show the gaps.
    """
    ticks, missing = np.empty(len(times)), np.zeros(len(times))
    for owner, state in enumerate(states):
        tick = state[TICK]
        for row in range(bounds[owner], bounds[owner + 1]):
            time, due = times[row], tick + intervals[row]
            if time - due > max(intervals[row] / 2, state[JITTER]):
                missing[row] = time - due
            # One early stamp hardly moves the clock, or the next would look like a gap.
            latest = time + state[SLACK]
            due = min(
                due,
                max(latest, due - _DRIFT * intervals[row]),
                latest + _MOST_EARLY * intervals[row],
            )
            tick = time if tick != tick else max(due, time, tick)
            ticks[row] = tick
        state[TICK] = tick
    return ticks, missing


@kernel
def unevenness(gaps: np.ndarray, due: np.ndarray, bounds: np.ndarray, share: float) -> np.ndarray:
    """(recordings, 2): jitter and slack, from the `gaps` before readings and those that were `due`.

    Both say how far stamps run ahead of an even clock: jitter for a reading that follows a pause,
    and slack for any, such as the last of a packet. Dropouts only ever make stamps late, so they
    don't count. They hold for this `share` of the blocks, which leaves out the odd stray reading.
    """
    found = np.zeros((len(bounds) - 1, 2))
    for owner in range(len(found)):
        blocks = np.zeros(((bounds[owner + 1] - bounds[owner]) // _BLOCK + 1, 2))
        lead, arrivals = 0.0, 0
        for row in range(bounds[owner], bounds[owner + 1]):
            lead = max(lead + due[row] - gaps[row], 0.0)
            block = blocks[arrivals // _BLOCK]
            block[1] = max(block[1], lead)
            if gaps[row] > due[row] / 2:
                block[0], arrivals = max(block[0], lead), arrivals + 1
                lead = lead if arrivals % _BLOCK else 0.0
        for column in range(2):
            found[owner, column] = np.quantile(blocks[: max(1, arrivals // _BLOCK), column], share)
    found[:, 1] += (_MARGIN - 1) * found[:, 0]
    found[:, 0] *= _MARGIN
    return found
