"""Finds what would make a well-formed results file mislead a comparison."""

from turngate.results.record import CaseResult, Results


def contradiction(results: Results) -> str | None:
    """The first thing in the file that cannot be true, as `place: cause`."""
    # Only a shard can be dealt no case at all.
    if not results.results and results.run.shard is None:
        return "results: the file holds no conversation"
    lengths = {case.name: len(case.turns) for case in results.cases}
    if len(lengths) < len(results.cases):
        return "cases: two cases have the same name"

    seen: set[tuple[str, int]] = set()
    for index, result in enumerate(results.results):
        name = result.test_name
        if (name, result.trial) in seen:
            return f'results[{index}]: trial {result.trial + 1} of "{name}" is there twice'
        seen.add((name, result.trial))
        if results.cases and name not in lengths:
            return f'results[{index}]: "{name}" is not among the file\'s cases'
        if problem := _turn_problem(result, lengths.setdefault(name, len(result.turns))):
            return f"results[{index}]: {problem}"

    if missing := lengths.keys() - {name for name, _ in seen}:
        return f'results: "{min(missing)}" is among the file\'s cases but has no result'
    return None


def _turn_problem(result: CaseResult, length: int) -> str | None:
    if len(result.turns) != length:
        return f'"{result.test_name}" has {len(result.turns)} turns here and {length} elsewhere'
    for position, turn in enumerate(result.turns):
        if turn.turn_index != position:
            return f"turns[{position}]: its turn_index is {turn.turn_index}"
    return None
