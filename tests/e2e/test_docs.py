"""The docs' links lead somewhere, and the files that docs and comments name exist."""

import re

import pytest

from harness import REPOSITORY

SOURCE_FOLDERS = [
    "core",
    "examples",
    "include",
    "io",
    "kernels",
    "parallel",
    "python",
    "src",
    "tests",
]
FOLDERS = [*SOURCE_FOLDERS, "bench", "cmake", "docs", "jobs", "packaging", "scripts", "slurm"]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]

C_SUFFIXES = {".c", ".h", ".inc", ".cpp", ".cu", ".cuh"}
FILE_ENDING = r"\.(?:c|h|inc|cpp|cu|cuh|py|md|toml|sh|cmake|sbatch|def)\b"
# A path from the repository's root, to a file or, if it ends with a slash, to a folder.
ROOTED_PATH = rf"(?<![\w./-])(?:{'|'.join(FOLDERS)})/(?:[\w-]+/)*(?:[\w-]+{FILE_ENDING}|(?![\w*-]))"
# Our own comments and docs also name a C file or a page without its folder.
BARE_NAME = r"(?<![\w./*<-])[\w-]+\.(?:c|h|inc|cpp|cu|cuh|md)\b(?!\.)"

pytestmark = pytest.mark.skipif(
    not all((REPOSITORY / folder).is_dir() for folder in FOLDERS),
    reason="needs the whole source tree",
)


def without_code_blocks(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    links = re.findall(r"\]\(([^)\s]+)\)", without_code_blocks(page))
    return [link for link in links if "://" not in link]


def link_target(page, link):
    name = link.partition("#")[0]
    return (page.parent / name).resolve() if name else page


def resolves(page, link):
    target, anchor = link_target(page, link), link.partition("#")[2]
    return target.exists() and (not anchor or anchor in anchors(target))


def project_files():
    files = [path for folder in FOLDERS for path in (REPOSITORY / folder).rglob("*")]
    files += [REPOSITORY / "README.md", REPOSITORY / "CMakeLists.txt"]
    return [path for path in files if path.is_file() and "__pycache__" not in path.parts]


def prose(path):
    """All of a page, and the comments and docstrings of any other file."""
    text = path.read_text(errors="replace")
    if path.suffix in {".md", ".in"}:
        return text.replace("\\-", "-")
    pattern = r"//.*" if path.suffix in C_SUFFIXES else r'# .*|"""(?s:.*?)"""'
    return "\n".join(re.findall(pattern, text))


def test_links_and_anchors_resolve():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert len(links) > len(PAGES)
    assert [f"{page.name}: {link}" for page, link in links if not resolves(page, link)] == []


def test_readme_lists_every_page():
    readme, *others = PAGES
    listed = {link_target(readme, link) for link in relative_links(readme)}
    assert [page.name for page in others if page not in listed] == []


def test_named_files_exist():
    files = project_files()
    names = {path.name for path in files}
    found, missing = 0, []
    for path in files:
        text = prose(path)
        rooted, bare = re.findall(ROOTED_PATH, text), re.findall(BARE_NAME, text)
        found += len(rooted) + len(bare)
        absent = [name for name in rooted if not (REPOSITORY / name).exists()]
        absent += [name for name in bare if name not in names]
        absent = [name for name in absent if "NAME" not in name]  # That stands for any name.
        missing += [f"{path.relative_to(REPOSITORY)}: {name}" for name in absent]
    assert found > len(PAGES)
    assert not missing, "\n".join(missing)
