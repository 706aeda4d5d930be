"""Walk a JSON schema and fill it from the conversation."""

import math
from collections.abc import Iterator
from typing import Any

from graphcourse.models.standin import prose, values
from graphcourse.models.standin.choices import catch_all, matching
from graphcourse.models.standin.conversation import Conversation
from graphcourse.models.standin.placeholders import placeholder, within_bounds
from graphcourse.models.standin.words import keywords

Schema = dict[str, Any]
_REPLIES = keywords("answer reply response joke")
_DEEPEST = 6  # below this, only what is required is filled


class Filler:
    """In these methods, None stands for a value that is nowhere in the conversation."""

    def __init__(self, schema: Schema, talk: Conversation, description: str = "") -> None:
        self._root, self._talk = schema, talk
        self._guide = f"{description}\n{schema.get('description', '')}\n{talk.system}"
        self._text = talk.question
        self._known: set[str] | None = None
        self._taken: set[tuple[str, int | str]] = set()  # so that two fields get two values
        self._strict = False
        self._inside: list[Schema] = []

    def complete(self) -> Any:
        """A value that is valid for the schema, with placeholders where nothing is known."""
        self._text = "\n".join([*(result for _, result in self._talk.results), self._text])
        self._strict = True
        return self._required("", {"type": "object"} | self._resolve(self._root), 0)

    def argument_sets(self, request: str, known: set[str], most: int) -> Iterator[dict[str, Any]]:
        """A tool's arguments, once for each id or place in the request. Nothing is made up."""
        self._text, self._known = request, known
        properties = self._root.get("properties", {})
        kinds = {name: values.kind_of(name, schema) for name, schema in properties.items()}
        subjects = {name for name in kinds if kinds[name] in ("id", "place")}
        sets = [self._object(self._root, 0) or {}]
        while len(sets) < most and subjects:
            more = self._object(self._root, 0) or {}
            if all(more.get(name) in (None, sets[-1].get(name)) for name in subjects):
                break
            sets.append(sets[-1] | more)
        sets.sort(key=lambda found: sum(request.find(str(found.get(name))) for name in subjects))
        # What the request leaves out may be elsewhere in the message, or in an earlier one.
        elsewhere: dict[str, Any] = {}
        for name in self._root.get("required", []):
            if name not in sets[0] and name in kinds:
                earlier = self._earlier() if kinds[name] in ("id", "email", "person") else []
                for text in [self._talk.question, *earlier]:
                    self._text = text
                    if (value := self._find(name, properties[name], 1)) is not None:
                        elsewhere[name] = value
                        break
        return (elsewhere | arguments for arguments in sets)

    def _earlier(self) -> list[str]:
        """Earlier messages that hold a plain value, the user's own and the newest first."""
        turns = sorted(self._talk.earlier, key=lambda turn: turn[0] == "user")[::-1]
        return [
            text for _, text in turns if values.kinds_in(text) or prose.INTRODUCTION.search(text)
        ]

    def _resolve(self, schema: Schema | bool) -> Schema:
        if not isinstance(schema, dict):
            return {}
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        if "$ref" in schema:
            target = self._root
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            rest = self._resolve(target) | rest
        for part in schema.get("allOf", []):
            rest = self._resolve(part) | rest
        return rest

    def _branches(self, schema: Schema) -> list[Schema]:
        """The alternatives of a union, or else the schema alone."""
        schema = self._resolve(schema)
        shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        if parts := schema.get("anyOf") or schema.get("oneOf"):
            return [shared | branch for part in parts for branch in self._branches(part)]
        if isinstance(schema.get("type"), list):
            return [schema | {"type": kind} for kind in schema["type"]]
        return [schema]

    def _required(self, name: str, schema: Schema, depth: int) -> Any:
        if (value := self._find(name, schema, depth)) is not None:
            return value
        branches = self._branches(schema)
        if branches[0].get("default") is not None:
            return branches[0]["default"]
        if any(branch.get("type") == "null" for branch in branches):
            return None
        schema = min(branches, key=lambda branch: "properties" in branch)
        if "enum" in schema:
            return catch_all(schema["enum"])
        if "properties" in schema and depth < 5 * _DEEPEST:
            needed = schema.get("required", [])
            return {
                n: self._required(n, schema["properties"].get(n, {}), depth + 1) for n in needed
            }
        if schema.get("type") == "array":
            return self._padded(name, schema, [], depth)
        return placeholder(name, schema)

    def _find(self, name: str, schema: Schema, depth: int) -> Any:
        for branch in self._branches(schema) if depth < _DEEPEST else []:
            value: Any
            if "const" in branch:
                value = branch["const"]
            elif "properties" in branch or branch.get("type") == "object":
                value = self._object(branch, depth)
            elif branch.get("type") == "array":
                value = self._array(name, branch, depth)
            elif "enum" in branch:
                value = next(iter(self._options(branch)), None)
            else:
                value = self._scalar(name, branch)
                value = within_bounds(value, branch) if self._strict else value
            if value is not None:
                return value
        return None

    def _object(self, schema: Schema, depth: int) -> dict[str, Any] | None:
        properties = schema.get("properties", {})
        if properties in self._inside:  # a schema can contain itself
            return None
        self._inside.append(properties)
        found = {name: self._find(name, part, depth + 1) for name, part in properties.items()}
        self._inside.pop()
        found = {name: value for name, value in found.items() if value is not None}
        lacking = [name for name in schema.get("required", []) if name not in found]
        if not found or (lacking and depth and not self._strict):
            return None
        for name in lacking if self._strict else []:
            found[name] = self._required(name, properties.get(name, {}), _DEEPEST)
        return {name: found[name] for name in [*properties, *lacking] if name in found}

    def _array(self, name: str, schema: Schema, depth: int) -> list[Any] | None:
        if "prefixItems" in schema:
            return self._padded(name, schema, [], depth) if self._strict else None
        item = {"description": schema.get("description", "")} | self._resolve(
            schema.get("items", {})
        )
        items: list[Any] = []
        if "enum" in item:
            items = self._options(item) or ([catch_all(item["enum"])] if self._strict else [])
        elif item.get("type") == "string" and values.kind_of(name, item) in ("other", "text"):
            items = values.listed(name, self._text, self._known)
            items = [within_bounds(each, item) for each in items] if self._strict else items
        else:
            for _ in range(20):  # each round takes values that the next cannot have
                taken = len(self._taken)
                value = self._find(name, item, depth + 1)
                if len(self._taken) == taken and items:
                    break
                items.append(value)
        items = [each for each in items if each is not None]
        if items and self._strict:
            return self._padded(name, schema, items, depth)
        return items or None

    def _padded(self, name: str, schema: Schema, items: list[Any], depth: int) -> list[Any]:
        items = [self._required(name, s, depth + 1) for s in schema.get("prefixItems", [])] or items
        item = self._resolve(schema.get("items", {}))
        if schema.get("uniqueItems"):
            items = [each for at, each in enumerate(items) if each not in items[:at]]
        while len(items) < schema.get("minItems", 0):
            unused = [option for option in item.get("enum", []) if option not in items]
            if unused or schema.get("uniqueItems"):
                items.append(catch_all(unused) if unused else placeholder(name, item, items))
            else:
                items.append(self._required(name, item, max(depth + 1, _DEEPEST)))
        return items[: schema.get("maxItems")]

    def _options(self, schema: Schema) -> list[Any]:
        guide = f"{schema.get('description', '')}\n{self._guide}"
        return matching(schema["enum"], self._text, guide)

    def _scalar(self, name: str, schema: Schema) -> Any:
        about, type_ = schema.get("description", ""), schema.get("type", "string")
        if type_ == "null":
            return None
        if type_ == "boolean":
            return values.flag(f"{name} {about}", self._text)
        if type_ in ("integer", "number"):
            found = self._take("number", f"{name} {about}")
            number = None if found is None else values.as_number(found)
            return math.floor(number) if number and type_ == "integer" and self._strict else number
        if "pattern" in schema:
            words = (word.strip(".,;:?!\"'()") for word in self._text.split())
            if fitting := next((word for word in words if within_bounds(word, schema)), None):
                return fitting
        kind = values.kind_of(name, schema)
        if self._strict and keywords(name) & _REPLIES:
            return prose.LABEL + prose.reply(self._talk)
        if kind not in ("text", "other") and (found := self._take(kind, name)):
            return values.tidy(kind, found, f"{name} {about} {self._guide}")
        if self._talk.results and self._strict:  # quotes there are JSON's, not the user's
            summary = prose.report(self._talk) if kind == "text" else None
            return values.labelled(name, self._text) or summary
        if kind in ("text", "other") and (found := self._take("quoted", name)):
            return found
        optional = "default" in schema and kind in ("other", "place", "person")
        if optional or (self._strict and kind != "text" and name not in ("topic", "subject")):
            return values.labelled(name, self._text)
        if kind in ("place", "person") and any(taken == kind for taken, _ in self._taken):
            return None
        return values.phrase(name, kind, self._text, self._known)

    def _take(self, kind: str, hint: str) -> str | None:
        for position, value in values.spot(kind, self._text, hint):
            mark = (kind, position if kind == "number" else value)  # 2 and 2 are two numbers
            if mark not in self._taken:
                self._taken.add(mark)
                return value
        return None
