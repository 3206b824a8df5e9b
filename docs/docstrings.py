"""Copies signatures and docstrings into the reference: ``python -m docs.docstrings``.

It rewrites what lies between ``<!-- api: dotted.name -->`` and ``<!-- end -->`` on each page, and
the index of all public names. The word ``inherited`` after a class's name adds the members that it
has from its bases.
"""

import functools
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import griffe

REFERENCE = Path(__file__).with_name("reference")
INDEX = REFERENCE / "api.md"
REGION = re.compile(r"^(<!-- api: (\S+)( inherited)? -->)\n.*?^<!-- end -->", re.M | re.S)
HEADING = re.compile(r"^#{2,} (.+)", re.MULTILINE)
COLUMNS = {"parameters": "Argument", "attributes": "Attribute"}
# Users get these from sensorgym and never make one, so their constructors are left out.
RECEIVED = re.compile(
    r"Batch|Demonstration|Episode|Finding|Hits?|Observation(Writer|Type)|DimensionProperty|Overlay"
    r"|Probe|Reader|\w*Report|\w+Row|Shape|Statistics|Step|(Team)?Task|World\w*|\w+Warning"
)


@functools.cache
def package():
    return griffe.load("sensorgym", search_paths=[REFERENCE.parents[1]])


def find(name):
    return package()[name.removeprefix("sensorgym.")]


@functools.cache
def public_names():
    """The dotted name of everything that is in an ``__all__``, but for modules."""

    def walk(module):
        yield from (f"{module.path}.{name}" for name in module.exports or ())
        for inner in module.members.values():
            if not inner.is_alias and inner.is_module:
                yield from walk(inner)

    return sorted(name for name in walk(package()) if not find(name).is_module)


def expand(name):
    """A module stands for all its public names."""
    return [it for it in public_names() if it.rpartition(".")[0] == name] or [name]


@functools.cache
def places():
    """The link to the section of each thing that the reference has, by where it is defined."""
    links = {}
    for page in sorted(REFERENCE.glob("*.md")):
        text = page.read_text("utf-8")
        for region in REGION.finditer(text):
            link = f"{page.name}#{anchor(HEADING.findall(text, 0, region.start())[-1])}"
            links |= {find(name).canonical_path: link for name in expand(region[2])}
    return links


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def parameters(name):
    """The words of a signature, without types. Keywords are in the order of the docstring."""
    found = inspect.signature(pkgutil.resolve_name(name)).parameters.values()
    found = [it for it in found if it.name != "self" and not it.name.startswith("_")]
    order = [*arguments(find(name)), *(it.name for it in found)]
    keywords = [it for it in found if it.kind is it.KEYWORD_ONLY]
    keywords.sort(key=lambda it: (it.name in ("name", "goal"), order.index(it.name)))
    first = [it for it in found if it.kind < it.KEYWORD_ONLY]
    star = ["*"] if keywords and not any(it.kind is it.VAR_POSITIONAL for it in first) else []
    last = [it for it in found if it.kind is it.VAR_KEYWORD]
    return [*map(as_written, first), *star, *map(as_written, keywords + last)]


def as_written(parameter):
    text = str(parameter.replace(annotation=parameter.empty)).replace("'", '"')
    return re.sub(r'<class "(.+)">|<([\w.]+): .+>', r"\1\2", text)  # a class, or an enum member


def sections(thing):
    return thing.docstring.parse("google", warnings=False) if thing.docstring else []


def arguments(thing):
    return (it.name for part in sections(thing) if part.kind == "parameters" for it in part.value)


def markdown(text):
    return text.replace("``", "`")


def line(text):
    return " ".join(markdown(text).split())


def sentences(section):
    """A section that has no table: its text, what is returned, or what is raised."""
    if section.kind == "text":
        return markdown(section.value)
    if section.kind == "returns":
        return "Returns: " + " ".join(line(it.description) for it in section.value)
    return "\n\n".join(f"Raises `{it.annotation}`: {line(it.description)}" for it in section.value)


def members(name, inherited):
    """A list of what a class offers and describes, except what has a section of its own."""
    thing = find(name)
    for short, member in (thing.all_members if inherited else thing.members).items():
        if short.startswith("_") or not member.docstring or member.canonical_path in places():
            continue
        call = f"({', '.join(parameters(f'{name}.{short}'))})" if member.is_function else ""
        tables = [it for it in sections(member) if it.kind in COLUMNS]
        words = (sentences(it) for it in sections(member) if it.kind not in (*COLUMNS, "examples"))
        yield f"- **`{short}{call}`**: {line(' '.join(words))}"
        for table in tables:
            yield from (f"    - `{it.name}`: {line(it.description)}" for it in table.value)


def signature(name):
    owner, _, short = name.rpartition(".")
    text = name if name in public_names() else f"{owner.rpartition('.')[2].lower()}.{short}"
    if not RECEIVED.fullmatch(short):
        words = ", ".join(it.replace(" ", "\0") for it in parameters(name))  # Keep each whole.
        text = textwrap.fill(f"{text}({words})", 92, subsequent_indent="    ").replace("\0", " ")
    return f"```text\n{text}\n```"


def describe(name, inherited):
    """The signature and the docstring of a class, a function, a method or a constant."""
    thing = find(name)
    if thing.is_attribute:
        return f"`{name}`: {line(thing.docstring.value) if thing.docstring else thing.value}"
    blocks = [signature(name)]
    for section in sections(thing):
        if section.kind == "examples":
            blocks += (f"```pycon\n{text}\n```" for _, text in section.value)
        elif section.kind in COLUMNS:
            rows = (f"| `{it.name}` | {line(it.description)} |" for it in section.value)
            blocks.append("\n".join([f"| {COLUMNS[section.kind]} | Meaning |", "|---|---|", *rows]))
        else:
            blocks.append(sentences(section))
    if thing.is_class:
        blocks.append("\n".join(members(name, inherited)))
    return "\n\n".join(filter(None, blocks))


def index():
    lines = ["# API index", "", "These names are public, and stay so."]
    modules = {}
    for name in public_names():
        module, _, short = name.rpartition(".")
        modules.setdefault(module, []).append(f"[`{short}`]({places()[find(name).canonical_path]})")
    lines += ["", "| Module | Names |", "|---|---|"]
    lines += (f"| `{module}` | {', '.join(links)} |" for module, links in sorted(modules.items()))
    return "\n".join(lines) + "\n"


def current_text(page):
    """A page as it should be."""
    if page == INDEX:
        return index()

    def fill(region):
        parts = (describe(name, inherited=bool(region[3])) for name in expand(region[2]))
        return "\n\n".join([region[1], *parts, "<!-- end -->"])

    return REGION.sub(fill, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in {INDEX, *REFERENCE.glob("*.md")}:
        page.write_text(current_text(page), "utf-8")
