"""The model families: each folder here, and each entry point of the group `tritone.families`."""

import argparse
import functools
import os
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module, metadata
from pathlib import Path

from tritone.core.errors import InvalidArgumentError, quoted
from tritone.families.base import CheckpointOption, Family


@functools.cache
def installed() -> Mapping[str, Family]:
    """Every family, by name. The default one is first."""
    own = sorted(file.parent.name for file in Path(__file__).parent.glob("*/spec.py"))
    found: list[Family] = [import_module(f"{__name__}.{name}.spec").FAMILY for name in own]
    found.sort(key=lambda family: not family.default)
    found += [entry.load() for entry in metadata.entry_points(group=__name__)]
    return {family.name: family for family in found}


def default() -> Family:
    return next(iter(installed().values()))


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--families",
        metavar="NAME,...",
        default=os.environ.get("TRITONE_FAMILIES") or default().name,
        help=f"the model families, among {', '.join(installed())} ({default().name})",
    )


def parse(text: str) -> tuple[Family, ...]:
    """The families of a list such as `xtts,bart`, in the order of `installed`."""
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in installed()]:
        raise InvalidArgumentError(f"{quoted(unknown[0])} is not a model family: {', '.join(installed())}")
    return tuple(family for name, family in installed().items() if name in names)


def folders(families: Collection[Family]) -> dict[str, Path]:
    """Each model that needs no other families than these, and where it is."""
    on = {family.name for family in families}
    found = (
        (model, family.repository / model)
        for family in families
        for model in family.models
        if family.needs.get(model, family.name) in on
    )
    return dict(sorted(found))


def needed_by(models: Collection[str]) -> tuple[Family, ...]:
    """The families that must be on for these models to work."""
    names = set()
    for family in installed().values():
        for model in set(models).intersection(family.models):
            names |= {family.name, family.needs.get(model, family.name)}
    return tuple(family for name, family in installed().items() if name in names)


def checkpoints(families: Iterable[Family]) -> list[CheckpointOption]:
    return [option for family in families for option in family.checkpoints]


def speaking() -> list[Family]:
    return [family for family in installed().values() if family.speech]


def titles_with(ability: str) -> str:
    """The titles of the families that have this field of `Speech`, for a message."""
    return " and ".join(family.title for family in speaking() if getattr(family.speech, ability))
