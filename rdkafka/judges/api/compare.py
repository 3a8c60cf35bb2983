"""Fails unless ours has each fact of rdkafka's API that the list of those left out does not match.

Usage: compare.py LEFT_OUT RDKAFKA_JSON RDKAFKA_SYS_JSON OUR_JSON
"""

import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from signatures import Json, Writer, number_lifetimes, variant_of, where

# A program on stable Rust can neither call these traits nor ask for them.
UNUSABLE = {"Drop", "Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}
# These traits promise Send and Sync, so saying so again adds nothing.
CONTEXTS = r"(T\d): (ClientContext|ConsumerContext|ProducerContext)"
C_TYPE = re.compile(r"\brd_kafka_\w+_t\b")


class Api:
    """Lists a crate's public API as lines that each state one fact."""

    def __init__(self, file: str, dependency: "Api | None" = None) -> None:
        self.crate = json.loads(Path(file).read_text())
        self.dependency = dependency

    def item(self, number: int) -> Json:
        return self.crate["index"][str(number)]

    def facts(self) -> set[str]:
        facts = map(number_lifetimes, self.of_item("rdkafka", self.item(self.crate["root"])))
        return {C_TYPE.sub(lambda name: self.alias_of(name[0]), fact) for fact in facts}

    @cache
    def alias_of(self, name: str) -> str:
        """Programs know a C type by the name that `types` gives it."""
        for item in self.dependency.crate["index"].values() if self.dependency else []:
            use = item["inner"].get("use")
            if use and use["source"].endswith(f"::{name}"):
                return use["name"]
        return name

    def children(self, module: Json) -> Iterator[tuple[str, "Api", Json]]:
        for child in map(self.item, module["inner"]["module"]["items"]):
            use = child["inner"].get("use")
            if not use:
                yield child["name"], self, child
            elif found := self.resolve(use["id"]):
                owner, item = found
                yield from owner.children(item) if use["is_glob"] else [(use["name"], *found)]

    def resolve(self, number: int) -> tuple["Api", Json] | None:
        if str(number) in self.crate["index"]:
            return self, self.item(number)
        if not self.dependency:
            return None
        wanted = self.crate["paths"][str(number)]["path"]
        paths = self.dependency.crate["paths"]
        return self.dependency.resolve(next(key for key in paths if paths[key]["path"] == wanted))

    def of_item(self, path: str, item: Json) -> Iterator[str]:
        kind, of = variant_of(item["inner"])
        writer = Writer(self.crate)
        if kind == "module":
            yield f"{path} is a module"
            # It holds nothing but librdkafka's own declarations.
            if path != "rdkafka::bindings":
                for name, owner, child in self.children(item):
                    yield from owner.of_item(f"{path}::{name}", child)
        elif kind == "type_alias" and (found := self.target_of(of)):
            yield from found[0].of_item(path, found[1])
        elif kind in ("struct", "enum", "trait", "type_alias"):
            yield from self.of_definition(path, item, writer.within(of["generics"]))
        else:
            yield from self.of_member(path, item, writer)

    def target_of(self, alias: Json) -> tuple["Api", Json] | None:
        """What an alias stands for, if it is only another name."""
        target = alias["type"].get("resolved_path")
        is_plain = target and not target["args"] and str(target["id"]) in self.crate["index"]
        return self.resolve(target["id"]) if is_plain else None

    def of_definition(self, path: str, item: Json, writer: Writer) -> Iterator[str]:
        kind, of = variant_of(item["inner"])
        parameters = [
            parameter["name"] if "lifetime" in parameter["kind"]
            else writer.names[parameter["name"]] + self.default_of(parameter, writer)
            for parameter in of["generics"]["params"]
        ]
        head = f"{path} is {kind}<{', '.join(parameters)}>"
        head += where(writer.conditions(of["generics"])) + self.openness(item)
        if kind == "type_alias":
            yield f"{head} = {writer.type(of['type'])}"
        elif kind == "trait":
            members = list(map(self.item, of["items"]))
            required = " ".join(sorted(one["name"] for one in members if is_required(one)))
            yield f"{head}: {' + '.join(writer.bounds(of['bounds']))}, requiring {required}"
            if of["is_dyn_compatible"]:
                yield f"{path} can be dyn"
            for member in members:
                yield from self.of_member(f"{path}::{member['name']}", member, writer)
        elif kind == "struct":
            yield head
            yield from self.of_fields(path, of["kind"], writer)
        else:
            variants = list(map(self.item, of["variants"]))
            # A match without a wildcard must name them all.
            yield head + ("" if self.openness(item) else f" of {len(variants)} variants")
            value = -1
            for variant in variants:
                details = variant["inner"]["variant"]
                value = int((details["discriminant"] or {"value": value + 1})["value"])
                name = f"{path}::{variant['name']}"
                is_plain = all(one["inner"]["variant"]["kind"] == "plain" for one in variants)
                yield f"{name} is a variant{f' = {value}' * is_plain}{self.openness(variant)}"
                yield from self.of_fields(name, details["kind"], writer)
        for number in of.get("impls", of.get("implementations", [])):
            yield from self.of_impl(path, self.item(number)["inner"]["impl"])

    def default_of(self, parameter: Json, writer: Writer) -> str:
        default = parameter["kind"]["type"]["default"]
        return f" = {writer.type(default)}" if default else ""

    def openness(self, item: Json) -> str:
        return ", not exhaustive" * ("non_exhaustive" in item["attrs"])

    def of_fields(self, path: str, shape: Json, writer: Writer) -> Iterator[str]:
        kind, of = variant_of(shape)
        fields = of if kind == "tuple" else (of or {}).get("fields", [])
        if None not in fields and not (isinstance(of, dict) and of["has_stripped_fields"]):
            yield f"{path} can be built from {len(fields)} fields"
        for field in map(self.item, filter(None, fields)):
            yield f"{path}.{field['name']}: {writer.type(field['inner']['struct_field'])}"

    def of_impl(self, path: str, impl: Json) -> Iterator[str]:
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        writer = Writer(self.crate).within(impl["generics"])
        subject, conditions = writer.type(impl["for"]), writer.conditions(impl["generics"])
        for context in re.finditer(CONTEXTS, " ".join(conditions)):
            conditions -= {f"{context[1]}: std::Send", f"{context[1]}: std::Sync"}
        members = list(map(self.item, impl["items"]))
        if not impl["trait"]:
            for member in members:
                for fact in self.of_member(f"{path}::{member['name']}", member, writer):
                    fact = re.sub(rf"(?<![\w:]){re.escape(subject)}(?![\w<])", "Self", fact)
                    yield f"{fact}, in {subject}{where(conditions)}"
        elif writer.name(impl["trait"]).removeprefix("std::") not in UNUSABLE:
            types = {one["name"]: one["inner"].get("assoc_type") for one in members}
            written = [f"{name} = {writer.type(of['type'])}" for name, of in types.items() if of]
            head = f"{path}: impl {writer.path(impl['trait'])} for {subject}{where(conditions)}"
            yield "; ".join([head, *sorted(written)])

    def of_member(self, path: str, item: Json, writer: Writer) -> Iterator[str]:
        kind, of = variant_of(item["inner"])
        if kind == "function":
            yield f"{path} is {writer.function(of)}"
            if of["header"]["is_const"]:
                yield f"{path} is const"
        elif kind == "assoc_type":
            yield f"{path} is a type: {' + '.join(writer.bounds(of['bounds']))}"
        elif kind in ("constant", "assoc_const"):
            yield f"{path} is a constant {writer.type(of['type'])}"
        else:
            raise ValueError(f"{path} is of an unknown kind: {kind}")


def is_required(member: Json) -> bool:
    """An unsafe method has a fact of its own, which can be left out without the trait's."""
    function = member["inner"].get("function")
    return not function or not (function["has_body"] or function["header"]["is_unsafe"])


def main() -> int:
    left_out_file, real_file, sys_file, our_file = sys.argv[1:]
    lines = Path(left_out_file).read_text().splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")]
    theirs, ours = Api(real_file, Api(sys_file)).facts(), Api(our_file).facts()
    lacking = theirs - ours
    unused = [one for one in patterns if not any(re.search(one, fact) for fact in lacking)]
    missing = [fact for fact in lacking if not any(re.search(one, fact) for one in patterns)]
    for fact in sorted(missing):
        print(f"rdkafka: {fact}")
        start = re.match(r"\S+( impl \S+)?", fact)[0] + " "
        for similar in sorted(one for one in ours - theirs if one.startswith(start)):
            print(f"   ours: {similar}")
    for pattern in unused:
        print(f"Nothing that ours lacks matches: {pattern}")
    print(f"Of {len(theirs)} facts, {len(missing)} are missing,", end=" ")
    print(f"and {len(lacking) - len(missing)} are left out on purpose.")
    return 1 if missing or unused else 0


if __name__ == "__main__":
    sys.exit(main())
