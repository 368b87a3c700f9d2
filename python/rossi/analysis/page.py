"""Builds HTML in which all text is escaped, unless it is marked as HTML already."""

import base64
import html
from collections.abc import Iterable

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1f23; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #d0d7de; margin-top: 2.5rem }
nav a { margin-right: 1rem; color: #0072b2 }
p, figcaption, summary { color: #4b535c }
img { max-width: 100% }
.scrolls { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .5rem 0 }
th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
thead th { border-bottom: 1px solid #8c959f; vertical-align: bottom }
tbody tr:nth-child(even) { background: #f6f8fa }
#overlaps td, #overlaps th { padding: .15rem .4rem }
figure { display: inline-block; margin: .8rem 1rem .4rem 0; width: 29rem; max-width: 100%;
         text-align: center; vertical-align: top; break-inside: avoid }
h1 { margin-bottom: 0 }
nav { margin-top: 1rem }
summary { cursor: pointer }
.headline { font-size: 1.2rem; color: inherit; margin-top: .3rem }
header th, header td { text-align: left; vertical-align: top }
td.words { white-space: normal; overflow-wrap: break-word }
.swatch { display: inline-block; width: .7em; height: .7em; margin-right: .5em; border-radius: 2px }
.bar { min-width: 8rem }
.bar div { height: .7em }
.swatch, td, td div { print-color-adjust: exact }
@media print { nav { display: none } h2, h3 { break-after: avoid } }
"""


class Html(str):
    """Text that is not to be escaped again."""


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(p if isinstance(p, Html) else html.escape(str(p)) for p in parts))


def opening(name: str, /, **attributes: str) -> Html:
    """An attribute's trailing underscore is dropped, as in `class_`."""
    pairs = (f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{''.join(pairs)}>")


def tag(name: str, /, *children: object, **attributes: str) -> Html:
    return Html(f"{opening(name, **attributes)}{joined(children)}</{name}>")


def table(head: Iterable[object], rows: Iterable[Iterable[object]]) -> Html:
    """A cell that is HTML already is the whole cell, with its tag."""

    def row(kind: str, cells: Iterable[object]) -> Html:
        return tag("tr", *(cell if isinstance(cell, Html) else tag(kind, cell) for cell in cells))

    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div", tag("table", tag("thead", row("th", head)), body), class_="scrolls")


def image(svg: str, description: str) -> Html:
    data = base64.b64encode(svg.encode()).decode()
    return opening("img", src=f"data:image/svg+xml;base64,{data}", alt=description)


def document(title: str, *body: object) -> str:
    head = tag(
        "head",
        opening("meta", charset="utf-8"),
        opening("meta", name="viewport", content="width=device-width, initial-scale=1"),
        opening("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", Html(STYLE)),
    )
    return "<!DOCTYPE html>\n" + tag("html", head, tag("body", *body), lang="en") + "\n"
