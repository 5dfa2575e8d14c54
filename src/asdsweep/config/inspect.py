"""Hydra's own flags that show a config and run nothing, such as --cfg and --help."""

import os
import sys
from collections.abc import Sequence

import hydra
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from asdsweep.config.groups import CONF, register
from asdsweep.config.mistakes import explain
from asdsweep.config.overrides import parse

FLAGS = "-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", "-sc", "--shell-completion"


def show(flags: Sequence[str], words: Sequence[str]) -> None:
    register(overrides := parse(words))
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise to us, don't print
    sys.argv[1:] = [*flags, *overrides]
    try:
        hydra.main(str(CONF), "config", version_base="1.3")(lambda config: None)()
    except (HydraException, OmegaConfBaseException) as error:
        raise explain(error) from error
