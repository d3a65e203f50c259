"""What pyproject.toml declares, against what memex imports and the licences that come with it."""

import re
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.shared import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
RUN_TIME = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["semantic"]]
LICENCES_PAGE = (CHECKOUT / "docs/install.md").read_text().partition("## Licences")[2]

PERMISSIVE = re.compile(
    r"(MIT|0?BSD|Apache|PSF|CNRI-Python|Zlib|CC0|ISC|Public Domain|Redistribution and use)", re.I
)
WEAK_COPYLEFT = re.compile(r"LGPL|MPL|GNU Lesser|Mozilla Public")
PERMISSIVE_LIBRARIES = {
    *("Xau", "aom", "avif", "brotlicommon", "brotlidec", "dav1d", "freetype", "harfbuzz"),
    *("icudata", "icui18n", "icuuc", "jpeg", "lcms2", "leptonica", "lzma", "openblasp"),
    *("openjp2", "png16", "scipy_openblas64_", "sharpyuv", "tesseract", "tiff", "vpx"),
    *("webp", "webpdemux", "webpmux", "xcb", "zstd"),
}


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


def installed_with(requirements, extras=("",), found=None):
    found = {} if found is None else found
    for each in map(Requirement, requirements):
        if not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in extras):
            distribution = found[canonicalize_name(each.name)] = metadata.distribution(each.name)
            installed_with(distribution.requires or (), ("", *each.extras), found)
    return found


def licence_of(distribution):
    fields = distribution.metadata
    classified = [
        each.rpartition(" :: ")[2]
        for each in fields.get_all("Classifier", ())
        if each.startswith("License :: ")
    ]
    named = fields.get("License", "").partition("\n")[0]
    return fields.get("License-Expression") or " AND ".join(classified) or named


def kind_of(licence):
    """The strictest of its parts. A choice between licences counts as all of them."""
    parts = [part.strip("() ") for part in re.split(" AND | OR ", licence)]
    others = [part for part in parts if not PERMISSIVE.match(part)]
    if re.search(r"(?<!L)GPL", licence) or not all(map(WEAK_COPYLEFT.match, others)):
        return "refused"
    return "weak copyleft" if others else "permissive"


def imported_by(*folders):
    statement = re.compile(r"^ *(?:from (\w+)\S* import |import (\w+)\S*(?: as \w+)?$)", re.M)
    modules = {
        "".join(match)
        for folder in folders
        for file in (CHECKOUT / folder).rglob("*.py")
        for match in statement.findall(file.read_text())
    }
    modules -= {*sys.stdlib_module_names, "memex", "tests", "benchmarks"}
    providers = metadata.packages_distributions()
    return names(providers.get(module, [module])[0] for module in modules)


def test_memex_declares_what_it_imports_and_no_more():
    # uvicorn imports httptools, its faster parser, where it is installed.
    assert imported_by("memex") | {"httptools"} == names(RUN_TIME)


def test_what_tests_and_benchmarks_import_is_declared():
    declared = names([*RUN_TIME, *PROJECT["optional-dependencies"]["dev"]])
    assert imported_by("tests", "benchmarks") - declared == set()


def test_the_pins_are_bare_versions_within_the_declared_bounds():
    pins = [Requirement(line) for line in (CHECKOUT / "constraints.txt").read_text().splitlines()]
    assert names([*RUN_TIME, *PROJECT["optional-dependencies"]["dev"]]) - names(map(str, pins)) == {
        "memex"
    }
    bounds = {each.name: each.specifier for each in map(Requirement, RUN_TIME)}
    for pin in pins:
        (exact,) = pin.specifier
        assert pin.name not in bounds or exact.version in bounds[pin.name]


@pytest.mark.parametrize(
    ("licence", "kind"),
    [
        ("Apache-2.0 OR BSD-3-Clause", "permissive"),
        ("MPL-2.0 AND MIT", "weak copyleft"),
        ("GNU Lesser General Public License v2 or later (LGPLv2+)", "weak copyleft"),
        ("GNU General Public License v3 (GPLv3)", "refused"),
        ("MIT AND AGPL-3.0-only", "refused"),
        ("BSD, with parts under the GPL", "refused"),
        ("BUSL-1.1", "refused"),
        ("", "refused"),
    ],
)
def test_licences_are_told_apart(licence, kind):
    assert kind_of(licence) == kind


def test_run_time_packages_are_permissive_or_documented_weak_copyleft():
    for name, distribution in installed_with(RUN_TIME).items():
        licence = licence_of(distribution)
        assert kind_of(licence) != "refused", f"{name}: {licence or 'no licence'}"
        assert kind_of(licence) == "permissive" or f"`{name}`" in LICENCES_PAGE


def test_libraries_bundled_in_wheels_are_permissive_or_documented():
    """A package's own licence says nothing of these."""
    unknown = {
        f"{name}: lib{library[1]}"
        for name, distribution in installed_with(RUN_TIME).items()
        for file in distribution.files
        if (library := re.match(r"[^/]+\.libs/lib(\w+)", str(file)))
        and library[1] not in PERMISSIVE_LIBRARIES
        and f"`lib{library[1]}`" not in LICENCES_PAGE
    }
    assert unknown == set()
