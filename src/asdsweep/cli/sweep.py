"""A sweep in the terminal: while it runs, and what it ends with."""

from asdsweep.cli.announce import Announcer
from asdsweep.cli.leaderboard import print_leaderboard
from asdsweep.cli.papers.tables import print_paper_table
from asdsweep.cli.summary import print_built
from asdsweep.cli.terminal import command, say
from asdsweep.config.compose import Composed
from asdsweep.errors import require
from asdsweep.words import count
from asdsweep.workflows import sweeping
from asdsweep.workflows.building import build

_SHOWN = 12


def sweep(config: Composed) -> None:
    swept = sweeping.sweep(config, Announcer())
    out = swept.out
    print_leaderboard(out, swept.results, _SHOWN)
    if swept.stopped:
        finished = dict.fromkeys(swept.names[result.run.key] for result in swept.results)
        say(f"Halving finished {'; '.join(finished)}.")
        say(f"It pruned {count(len(swept.stopped), 'run')}. The sweep without it continues them.")
    print_paper_table(out, swept.sweep)
    if swept.rules:
        print_built(build(swept.scope, swept.rules, swept.tracker), out)
    else:
        browse = f"(or browse the runs: {command('ui', out.root)})"
        say(f"\nNext: {command('ensemble', out.root)}   {browse}")
    require(not swept.failure, str(swept.failure))
