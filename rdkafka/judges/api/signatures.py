"""Writes the types and signatures of rustdoc's JSON so that equal ones read the same."""

import re
from typing import Any

Json = Any
UNIT = {"tuple": []}
OWN_CRATES = {"rdkafka", "rdkafka_sys", "gracchus_rdkafka"}


def variant_of(value: Json) -> tuple[str, Json]:
    """Splits an enum of the JSON into its tag and its content."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


class Writer:
    """Writes the types of one item. Parameters are numbered, and aliases are replaced."""

    def __init__(self, crate: Json, names: dict[str, str] | None = None) -> None:
        self.crate = crate
        self.names = dict(names or {})

    def within(self, generics: Json) -> "Writer":
        inner = Writer(self.crate, self.names)
        for parameter in generics["params"]:
            kind, details = variant_of(parameter["kind"])
            if kind != "lifetime" and not details.get("is_synthetic"):
                inner.names[parameter["name"]] = f"T{len(inner.names)}"
        return inner

    def type(self, value: Json) -> str:
        kind, of = variant_of(value)
        match kind:
            case "resolved_path":
                return self.path(of)
            case "generic":
                return self.names.get(of, of)
            case "primitive":
                return of
            case "tuple":
                return f"({', '.join(map(self.type, of))})"
            case "slice":
                return f"[{self.type(of)}]"
            case "array":
                return f"[{self.type(of['type'])}; {self.names.get(of['len'], of['len'])}]"
            case "borrowed_ref":
                lifetime = of["lifetime"] or "'_"
                return f"&{lifetime} {'mut ' * of['is_mutable']}{self.type(of['type'])}"
            case "raw_pointer":
                return f"*{'mut' if of['is_mutable'] else 'const'} {self.type(of['type'])}"
            case "impl_trait":
                return f"impl {' + '.join(self.bounds(of))}"
            case "dyn_trait":
                traits = sorted(self.path(entry["trait"]) for entry in of["traits"])
                return f"dyn {' + '.join(traits)} + {of['lifetime']}"
            case "function_pointer":
                inputs = [self.type(value) for _, value in of["sig"]["inputs"]]
                return f"fn({', '.join(inputs)}) -> {self.type(of['sig']['output'] or UNIT)}"
            case "qualified_path":
                return f"{self.type(of['self_type'])}::{of['name']}"
        raise ValueError(f"a type of an unknown kind: {value}")

    def path(self, path: Json) -> str:
        item = self.crate["index"].get(str(path["id"]), {"inner": {}})
        kind, given = variant_of(path["args"] or {"angle_bracketed": {}})
        if kind == "parenthesized":
            output = self.type(given["output"] or UNIT)
            return f"{self.name(path)}({', '.join(map(self.type, given['inputs']))}) -> {output}"
        arguments = [variant_of(argument) for argument in given.get("args", [])]
        lifetimes = [of for kind, of in arguments if kind == "lifetime"]
        types = [self.type(of) for kind, of in arguments if kind == "type"]
        definition = next(iter(item["inner"].values()), {})
        filler = Writer(self.crate)
        declared = definition.get("generics", {"params": []})["params"]
        for index, parameter in enumerate(one for one in declared if "type" in one["kind"]):
            if index == len(types):
                types.append(filler.type(parameter["kind"]["type"]["default"]))
            filler.names[parameter["name"]] = types[index]
        if "type_alias" in item["inner"] and not lifetimes:
            return filler.type(definition["type"])
        for constraint in given.get("constraints", []):
            kind, of = variant_of(constraint["binding"])
            bound = self.type(of["type"]) if kind == "equality" else " + ".join(self.bounds(of))
            types.append(f"{constraint['name']} = {bound}")
        return self.name(path) + (f"<{', '.join(lifetimes + types)}>" if lifetimes + types else "")

    def name(self, path: Json) -> str:
        """Leaves out the modules, since either crate may define an item in a private one."""
        known = self.crate["paths"].get(str(path["id"]))
        words = known["path"] if known else ["rdkafka", path["path"].split("::")[-1]]
        crate = "std" if words[0] in ("alloc", "core") else words[0]
        return words[-1] if crate in OWN_CRATES else f"{crate}::{words[-1]}"

    def bounds(self, bounds: list[Json]) -> list[str]:
        written = []
        for kind, of in map(variant_of, bounds):
            if kind == "trait_bound":
                written.append("?" * (of["modifier"] == "maybe") + self.path(of["trait"]))
            elif kind == "outlives":
                written.append(of)
        return sorted(written)

    def conditions(self, generics: Json) -> set[str]:
        """Each bound alone, whether it stands by its parameter or after `where`."""
        pairs = []
        for parameter in generics["params"]:
            kind, of = variant_of(parameter["kind"])
            if kind == "lifetime":
                pairs.append((parameter["name"], of["outlives"]))
            elif kind == "type" and not of["is_synthetic"]:
                pairs.append((self.names[parameter["name"]], self.bounds(of["bounds"])))
        for kind, of in map(variant_of, generics["where_predicates"]):
            if kind == "bound_predicate":
                pairs.append((self.type(of["type"]), self.bounds(of["bounds"])))
            else:
                pairs.append((of["lifetime"], of["outlives"]))
        return {f"{subject}: {bound}" for subject, bounds in pairs for bound in bounds}

    def function(self, function: Json) -> str:
        inner = self.within(function["generics"])
        signature, header = function["sig"], function["header"]
        inputs = [inner.type(value) for _, value in signature["inputs"]]
        output = inner.type(signature["output"] or UNIT)
        # A lifetime that the result leaves out is that of the first reference among the inputs.
        if "'_" in output and inputs:
            borrowed = re.search(r"'\w+", inputs[0] if "'" in inputs[0] else " ".join(inputs))
            lifetime = "'first" if borrowed[0] == "'_" else borrowed[0]
            inputs = "\n".join(inputs).replace(borrowed[0], lifetime, 1).split("\n")
            output = output.replace("'_", lifetime)
        words = [word for word in ("async", "unsafe") if header[f"is_{word}"]]
        text = " ".join([*words, f"fn({', '.join(inputs)}) -> {output}"])
        return text + where(inner.conditions(function["generics"]))


def where(conditions: set[str]) -> str:
    return f" where {', '.join(sorted(conditions))}" if conditions else ""


def number_lifetimes(line: str) -> str:
    """Names lifetimes by their order. One that occurs once constrains nothing, and gets no name."""
    found = re.findall(r"'(?!static\b|_\b)\w+", line)
    shared = list(dict.fromkeys(name for name in found if found.count(name) > 1))
    names = dict.fromkeys(found, "'_") | {name: f"'l{at}" for at, name in enumerate(shared)}
    return re.sub(r"'\w+", lambda name: names.get(name[0], name[0]), line).replace("&'_ ", "&")
