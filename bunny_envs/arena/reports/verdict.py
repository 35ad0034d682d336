"""Which agent is best, and how surely, in a sentence."""

from bunny_envs.arena.stats.comparisons import Comparison
from bunny_envs.arena.stats.findings import Findings

BRACKETS = (
    "Brackets hold 95% confidence intervals: the true figure lies inside 19 out of 20 of them."
)


def verdict(results: Findings) -> str:
    """An agent is called best only if it clearly beats every other, where the two met."""
    met: dict[str, list[Comparison]] = {name: [] for name in results.plan.names}
    for one in results.comparisons:
        met[one.agent].append(one)
        met[one.other].append(one.swapped())
    ratings = {agent.name: agent.rating.mean if agent.rating else 0 for agent in results.agents}

    def claim(name: str) -> tuple[bool, float]:
        wins = sum(one.difference.mean > 0 for one in met[name])
        return wins == len(met) - 1, ratings[name]

    if not results.comparisons:
        return "No agent can be called best, since no two shared a table."
    leader = max((name for name in met if met[name]), key=claim)
    closest = min(met[leader], key=lambda one: one.difference.low)
    rate = results.variant.rate_name
    lead = f"lead over {closest.other} is {points(closest)} points of {rate} (p {p_value(closest)})"
    if not closest.is_clear_win:
        return f"No agent is clearly best: {leader} comes first, but its {lead}."
    if len(met[leader]) < len(met) - 1:
        return f"No agent is clearly best: {leader} beat all that it met, but did not meet all."
    peeks = any(agent.sees_hidden_cards for agent in results.agents if agent.name == leader)
    best = f"{leader}{', which sees hidden cards,' * peeks} is best"
    if len(met) == 2:
        return f"{best}: its {lead}."
    return f"{best}: it beats every other agent, and even its {lead}."


def points(comparison: Comparison) -> str:
    return format(comparison.difference, "+z.1%").replace("%", "")


def p_value(comparison: Comparison) -> str:
    return "< 0.001" if comparison.p_value < 0.001 else f"= {comparison.p_value:.3f}"
