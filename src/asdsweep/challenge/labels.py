"""The evaluation set's labels, from the organisers' `eval_data_list.csv`."""

from dataclasses import dataclass
from pathlib import Path

from asdsweep.challenge.rows import file_name, flag, read_rows
from asdsweep.data.clips import Edition
from asdsweep.data.dcase_names import Name, parse_name
from asdsweep.errors import UserError, require
from asdsweep.words import short

LIST = "eval_data_list.csv"


@dataclass(frozen=True)
class Label:
    name: Name  # with the label and domain that the clip's own name hides
    where: str
    edition: Edition | None = None  # where the labels' own files tell


Labels = dict[str, dict[str, Label]]  # by machine and the clip's file name


def read_list(path: Path) -> Labels:
    """A machine stands alone above its `name,true name,0|1` rows."""
    machines: Labels = {}
    labels = None
    for where, (first, *rest) in read_rows(path):
        key = file_name(first)
        hidden = parse_name(key)
        if not rest and not hidden:
            labels = machines.setdefault(first, {})
        elif hidden or labels:  # anything else is a header
            if labels is None or hidden is None:
                raise UserError(f"{where}: expected a machine's name, or a clip's name and label.")
            require(key not in labels, f"{where}: {key} is listed twice.")
            labels[key] = Label(_reveal(hidden, rest, where), where)
    machines = {machine: labels for machine, labels in machines.items() if labels}
    require(machines, f"{short(path)} has no labels. Expected a machine's name above its clips.")
    return machines


def _reveal(hidden: Name, cells: list[str], where: str) -> Name:
    true = (parse_name(cells[0]) if cells else None) or hidden
    flags = [value for value in map(flag, cells) if value is not None][:1]
    found = {true.anomalous, *flags} - {None}
    require(found, f"{where}: no label. Expected the clip's true name, or 0 or 1.")
    require(len(found) == 1, f"{where}: the true name and the label disagree.")
    return hidden._replace(anomalous=found.pop(), domain=true.domain or hidden.domain)
