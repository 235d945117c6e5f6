"""Prints, as JSON, the client's names and the commands' flags of whichever Tritone this Python imports."""

import argparse
import dataclasses
import inspect
import json
import runpy
import typing

import tritone_client


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(value):
    kind = value if isinstance(value, type) else type(value)
    members = {name: member for name, member in inspect.getmembers(kind) if not name.startswith("_")}
    methods = {name: member for name, member in members.items() if inspect.isfunction(member)}
    if inspect.isfunction(kind.__init__):
        methods["__init__"] = kind.__init__
    has_fields = typing.is_typeddict(kind) or dataclasses.is_dataclass(kind)
    return {
        "bases": [base.__name__ for base in kind.__mro__ if not base.__name__.startswith("_")],
        "attributes": [*members, *(kind.__annotations__ if has_fields else ())],
        "methods": {name: parameters(method) for name, method in methods.items()},
        "awaited": {name: inspect.iscoroutinefunction(method) for name, method in methods.items()},
    }


class Built(Exception):
    """Carries a command's parser out, before it reads any argument."""


def parser_of(module):
    def stop(parser, *_):
        raise Built(parser)

    argparse.ArgumentParser.parse_args = stop
    try:
        runpy.run_module(module, run_name="__main__")
    except Built as built:
        return built.args[0]


def flags(parser, command):
    found = {command: {}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                found |= flags(inner, f"{command} {name}")
            continue
        for name in action.option_strings or [action.dest]:
            found[command][name] = {
                "values": action.nargs,
                "default": repr(action.default),
                "required": action.required,
                "choices": list(action.choices or ()),
                "repeats": isinstance(action, argparse._AppendAction),
            }
    return found


if __name__ == "__main__":
    client = {name: describe(getattr(tritone_client, name)) for name in tritone_client.__all__}
    commands = flags(parser_of("tritone_client"), "tritone")
    commands |= flags(parser_of("tritone.server.gateway"), "gateway")
    print(json.dumps({"client": client, "commands": commands, "package": tritone_client.__file__}))
