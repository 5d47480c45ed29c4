"""Answers that hold whatever a loop's guessed trip count turns out to be.

Where guessed trips carry most of the time, the launch is estimated again: once with few trips of
all such loops, and once with many of each.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from zoo.analysis.work.unknowns import GuessedLoop
from zoo.errors import UserError, successes
from zoo.prediction.answers import LaunchAnswer, TripCost
from zoo.prediction.candidates import Candidate, Outcome, Outcomes

_FEW_TRIPS = 1
_MANY_TIMES = 64
"""Many trips are this many times the guess."""
_MOST_LOOPS = 8


def _loops(outcome: Outcome) -> list[GuessedLoop]:
    """Returns the guessed loops whose trips a launch can state, one for each line."""
    loops = outcome.account.unknowns.loops if outcome.account else ()
    return list({loop.trips_line: loop for loop in loops if loop.trips_line}.values())[:_MOST_LOOPS]


def _many_trips(loop: GuessedLoop) -> int:
    return _MANY_TIMES * max(round(loop.trips), 1)


def _scenarios(outcome: Outcome) -> Iterator[Candidate]:
    """Yields the candidate with few trips of all guessed loops, and then with many of each."""
    candidate, loops = outcome.candidate, _loops(outcome)
    few = [{loop.trips_line: _FEW_TRIPS for loop in loops}] if loops else []
    for trips in (*few, *({loop.trips_line: _many_trips(loop)} for loop in loops)):
        launch = replace(candidate.launch, trips={**candidate.launch.trips, **trips})
        yield replace(candidate, launch=launch)


def with_scenarios(
    outcomes: Sequence[Outcome],
    estimate: Callable[[Sequence[Candidate]], Sequence[Outcome | UserError]],
) -> Iterator[Outcome]:
    """Yields each outcome with its `scenarios`, which one call of `estimate` gives for all."""
    candidates = [list(_scenarios(outcome)) for outcome in outcomes]
    results = iter(estimate([candidate for group in candidates for candidate in group]))
    for outcome, group in zip(outcomes, candidates, strict=True):
        scenarios = successes([next(results) for _ in group])
        yield replace(outcome, scenarios=scenarios) if len(scenarios) == len(group) else outcome


def _guesses_dominate(outcome: Outcome) -> bool:
    """Tells whether the guessed trips are most of the kernel's work, or of the whole time."""
    assert outcome.account
    with_few = outcome.scenarios[0].cost
    return outcome.account.features["assumed"] > 0.5 or with_few < outcome.cost / 2


def choose_for_any_trips(
    outcomes: Outcomes, choose: Callable[[Outcomes], LaunchAnswer]
) -> LaunchAnswer:
    """Returns `choose`'s answer, with intervals and close calls that cover few trips and many."""
    answer, first = choose(outcomes), next(iter(outcomes.values()))
    has_guesses = all(outcome.scenarios for outcome in outcomes.values())
    if not (has_guesses and any(map(_guesses_dominate, outcomes.values()))):
        return answer
    few, *many = (
        choose({name: outcome.scenarios[position] for name, outcome in outcomes.items()})
        for position in range(len(first.scenarios))
    )
    answers = [answer, few, *many]
    ends = {name: [end for a in answers for end in (a.intervals or {})[name]] for name in outcomes}
    costs = []
    for loop, longer in zip(_loops(first), many, strict=True):
        added = {name: (longer.estimates or {})[name] - o.cost for name, o in outcomes.items()}
        per_trip = {
            name: max(cost, 0) / (_many_trips(loop) - loop.trips) for name, cost in added.items()
        }
        trips = _FEW_TRIPS, float(loop.trips), _many_trips(loop)
        costs.append(TripCost(loop.line, trips, per_trip, (few.prediction, longer.prediction)))
    # The guess widens all choices' intervals alike, so only stated trips show a close call.
    rivals = {name for a in (few, *many) for name in (a.prediction, *a.close_to)}
    return replace(
        answer,
        probabilities={name: fmean(a.probabilities[name] for a in answers) for name in outcomes},
        intervals={name: (min(ends[name]), max(ends[name])) for name in outcomes},
        close_to=tuple(name for name in outcomes if name in rivals - {answer.prediction}),
        guessed_trips=tuple(costs),
    )
