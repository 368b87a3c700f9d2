"""The README and docs/ say what the program does."""

import re
import subprocess
from functools import cache, partial

import page as figures
import pytest
from conftest import BUILD, ROOT
from manual import (
    ONLY_SHOWN,
    PAGES,
    RUNNABLE,
    Inputs,
    blocks_of,
    follow,
    inlines_of,
    is_run,
    script_of,
    tokens_of,
)

TUTORIAL = ROOT / "docs/tutorial.md"
COMMAND = re.compile(r"^\s*(\$ |build/)?(rossi [a-z]+\b|python3? |scripts/|cmake |sudo )", re.M)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def inputs(rossi, tmp_path_factory):
    return Inputs(rossi, tmp_path_factory.mktemp("inputs"))


@pytest.fixture
def do(request, inputs, tmp_path):
    samples = partial(request.getfixturevalue, "samples")
    return partial(follow, folder=tmp_path, inputs=inputs, samples=samples)


@each([page for page in PAGES if page != TUTORIAL and any(map(is_run, blocks_of(page)))])
def test_the_commands_of_a_page_work(request, monkeypatch, do, page):
    if re.search(r"--(backend|against) \S*(cuda|hip)", script_of(page)):
        monkeypatch.setenv("STAND_IN_HOME", str(request.getfixturevalue("stand_in_home")))
    do(page)


def test_the_tutorial_leads_to_a_rate_an_efficiency_and_a_peak(do, tmp_path):
    output, messages = do(TUTORIAL, shrink=False)
    assert messages == ""

    def printed(label):
        return float(re.search(rf"^{label}: ([\d.]+)", output, re.M)[1])

    assert printed("rate") < 2000
    assert 3 < printed("on the signal itself") <= printed("efficiency") < 60
    assert printed("peak") == pytest.approx(1865, abs=10)
    assert printed("network differs by") < 1e-5 and printed("trees differs by") < 1e-5
    assert "algorithms.MyD0.properties.min_" in output
    assert "m(Kπ) or m(πK) of MyD0" in (tmp_path / "report.html").read_text()


def test_the_hand_written_loop_is_compared():
    (block,) = (b for b in blocks_of(ROOT / "docs/backends.md") if "hand_written" in b.text)
    program, *arguments = block.text.removeprefix("build/").split()
    if not (BUILD / program).exists():
        pytest.skip("this build has no AVX2 kernels")
    done = subprocess.run([BUILD / program, *arguments], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip(done.stdout.strip())
    assert done.returncode == 0, done.stdout
    assert re.match(r"The keys are equal.\nportable, .*\nby hand, .*\nratio +\d", done.stdout)


def escaping_blocks(page):
    """Those that are not run, and do not say what runs them."""
    for block in blocks_of(page):
        if block.language not in RUNNABLE + ONLY_SHOWN:
            yield f"line {block.line}: say which language this is"
        elif block.language == "text" and COMMAND.search(block.text) and not block.marks:
            yield f"line {block.line}: commands go in an `sh` block"
        for tester in block.marks.get("tested by", "").replace(",", " ").split():
            path, _, test = tester.partition("::")
            if not (ROOT / path).is_file():
                yield f"line {block.line}: there is no {path}"
            elif test and f"def {test}(" not in (ROOT / path).read_text():
                yield f"line {block.line}: there is no {tester}"
        name = block.marks.get("file")
        if name and is_run(block) and script_of(page).count(name) < 2:
            yield f"line {block.line}: no command reads {name}"


@each(PAGES)
def test_no_block_escapes(page):
    assert not list(escaping_blocks(page))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("```\nrossi demo\n```", "which language"),
        ("```bash\nrossi demo\n```", "which language"),
        ("```text\nrossi demo\n```", "go in an `sh` block"),
        ("<!-- tested by: scripts/none -->\n```sh\nrossi demo\n```", "no scripts/none"),
        ("<!-- tested by: test/cli/test_docs.py::test_none -->\n\n    rossi demo", "test_none"),
        ("Save this as `my.py`:\n\n```python\nmenu = 1\n```", "no command reads my.py"),
    ],
)
def test_a_block_that_escapes_is_found(tmp_path, text, fault):
    (tmp_path / "page.md").write_text(text)
    (found,) = escaping_blocks(tmp_path / "page.md")
    assert fault in found


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("    rossi inspect run.mdf --stale | cat\n    rossi devices", "unknown option '--stale'"),
        ("    rossi stale && true\n    rossi devices", "unknown command 'stale'"),
        ("```python\nfrom rossi import stale\n```", "ImportError"),
        ("```yaml\nformat: 1\nalgorithms: [{name: a, type: stale}]\n```", "no algorithm 'stale'"),
    ],
)
def test_a_stale_example_fails(do, tmp_path, text, fault):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError, match=fault):
        do(tmp_path / "page.md")


@pytest.fixture(scope="module")
def options_of(rossi):
    return cache(lambda command: set(re.findall(r"--[\w-]+", rossi(command, "--help").stdout)))


@each(PAGES)
def test_commands_in_running_text_and_their_options_exist(options_of, page):
    for code in inlines_of(page, "code_inline"):
        if command := re.match(r"rossi ([a-z]+)(.*)", code.content):
            options = set(re.findall(r"--[\w-]+", command[2])) - {"--help"}
            assert options <= options_of(command[1]), code.content


@cache
def anchors_of(page):
    tokens = tokens_of(page)
    titles = [text.content for tag, text in zip(tokens, tokens[1:]) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    for link in inlines_of(page, "link_open"):
        assert link.attrs["href"], f"{page} has an empty link"
        if "://" not in link.attrs["href"]:
            path, _, anchor = link.attrs["href"].partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@each(PAGES)
def test_links_and_source_paths_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (target, anchor)
    for code in inlines_of(page, "code_inline"):
        path = re.match(r"[a-z_]+/[\w./@-]*(?= |$)", code.content)
        if path and (ROOT / path[0].split("/")[0]).is_dir() and path[0].islower():
            assert path[0].startswith("build") or (ROOT / path[0]).exists(), path[0]


def test_the_readme_leads_to_every_page():
    found, pending = set(), [PAGES[0]]
    while pending:
        found.add(page := pending.pop())
        pending += {target for target, _ in links_of(page) if target in PAGES} - found
    assert found == set(PAGES) and len(PAGES) <= 24


def test_the_readme_repeats_the_measured_figures():
    assert figures.locate(figures.README, "headline")[1] == figures.headline()
