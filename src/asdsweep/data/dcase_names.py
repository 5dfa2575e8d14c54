"""What the challenge's file names say."""

import re
from typing import NamedTuple

_NAME = re.compile(
    r"(?:(?P<early>normal|anomaly)_)?id_(?P<id>\d+)_"
    r"|section_(?P<section>\d+)_(?:(?P<domain>source|target)_)?(?:train_|test_)?"
    r"(?:(?P<late>normal|anomaly)_)?",
    re.IGNORECASE,
)


class Name(NamedTuple):
    id: str  # from 2021, the section
    sectioned: bool
    domain: str | None
    anomalous: bool | None


def parse_name(name: str) -> Name | None:
    if not (found := _NAME.match(name)):
        return None
    label = found["early"] or found["late"]
    return Name(
        id=found["id"] or found["section"],
        sectioned=bool(found["section"]),
        domain=found["domain"] and found["domain"].lower(),
        anomalous=label.lower() == "anomaly" if label else None,
    )
