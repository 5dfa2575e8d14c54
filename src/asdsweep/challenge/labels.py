"""The evaluation set's labels, from the organisers' `eval_data_list.csv`."""

from dataclasses import dataclass
from pathlib import Path

from asdsweep.challenge.rows import read_rows
from asdsweep.data.dcase_names import Name, parse_name
from asdsweep.errors import UserError, require

LIST = "eval_data_list.csv"


@dataclass(frozen=True)
class Label:
    name: Name  # with the label and domain that the clip's own name hides
    where: str


def read_labels(path: Path) -> dict[str, dict[str, Label]]:
    """By machine and file name. A machine stands alone above its `name,true name,0|1` rows."""
    machines: dict[str, dict[str, Label]] = {}
    labels = None
    for where, (first, *rest) in read_rows(path):
        hidden = parse_name(first)
        if not rest and not hidden:
            labels = machines.setdefault(first, {})
        elif hidden or labels:  # anything else is a header
            if labels is None or hidden is None:
                raise UserError(f"{where}: expected a machine's name, or a clip's name and label.")
            require(first not in labels, f"{where}: {first} is listed twice.")
            labels[first] = Label(_reveal(hidden, rest, where), where)
    return machines


def _reveal(hidden: Name, cells: list[str], where: str) -> Name:
    true = (parse_name(cells[0]) if cells else None) or hidden
    flags = [cell == "1" for cell in cells if cell in ("0", "1")][:1]
    found = {true.anomalous, *flags} - {None}
    require(found, f"{where}: no label. Expected the clip's true name, or 0 or 1.")
    require(len(found) == 1, f"{where}: the true name and the label disagree.")
    return hidden._replace(anomalous=found.pop(), domain=true.domain or hidden.domain)
