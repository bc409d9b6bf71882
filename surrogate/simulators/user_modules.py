"""Finding the user's own modules, as opposed to installed libraries, and importing them from text that is held."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType


@dataclass(frozen=True)
class ModuleFile:
    path: Path
    content: bytes

    @property
    def is_source(self) -> bool:
        return self.path.suffix == ".py"


@cache
def is_users_file(path: str) -> bool:
    installed = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    roots = [*installed, *site.getsitepackages(), site.getusersitepackages(), str(Path(__file__).parents[1])]
    file = Path(path).resolve()
    return "site-packages" not in file.parts and not any(file.is_relative_to(Path(root).resolve()) for root in roots)


def imported_names(source: bytes, package: str = "") -> Iterator[str]:
    """Every module that the source may import, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from from_import(package, node.level, node.module, [alias.name for alias in node.names])
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (str(first.value) for first in node.args[:1] if isinstance(first, ast.Constant))


def from_import(package: str, level: int, module: str | None, members: Sequence[str]) -> list[str]:
    """The absolute names in `from ..module import members`, any of which may be a module."""
    above = package.split(".")[: package.count(".") + 2 - level] if level else []
    parent = ".".join(filter(None, [*above, module]))
    return [parent, *(f"{parent}.{member}" for member in members)]


def user_modules(names: Iterable[str], folders: Sequence[str] = ()) -> dict[str, ModuleFile]:
    """The user's files behind these imports, and behind theirs. `folders` are searched before `sys.path`."""
    found: dict[str, ModuleFile] = {}
    waiting, seen = list(names), set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        for name, path in _files_along(wanted, folders):
            if name not in found:
                found[name] = module = ModuleFile(path, path.read_bytes())
                if module.is_source:
                    with suppress(SyntaxError):  # reported if the model really imports it
                        package = name if path.stem == "__init__" else name.rpartition(".")[0]
                        waiting.extend(imported_names(module.content, package))
    return dict(sorted(found.items()))


def serve_modules(modules: dict[str, ModuleFile]) -> None:
    """From now on these modules are imported from the text given, whatever is on this machine's disk."""
    sys.meta_path[:] = [_HeldSources(modules), *(old for old in sys.meta_path if not isinstance(old, _HeldSources))]
    for name in modules:
        sys.modules.pop(name, None)


class _HeldSources:
    def __init__(self, modules: dict[str, ModuleFile]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if (module := self.modules.get(name)) is not None:
            return spec_from_file_location(name, module.path, loader=_HeldLoader(name, module))
        if any(held.startswith(f"{name}.") for held in self.modules):  # a folder without __init__.py
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None


class _HeldLoader(SourceFileLoader):
    def __init__(self, name: str, module: ModuleFile) -> None:
        super().__init__(name, str(module.path))
        self.content = module.content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.content, self.path, "exec", dont_inherit=True)


def _files_along(dotted: str, folders: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """For a.b.c, the files of a, a.b and a.b.c, as far as they are the user's."""
    top, *rest = dotted.split(".")
    if not top or top in sys.stdlib_module_names:
        return
    name, spec = top, PathFinder.find_spec(top, [*folders, *sys.path]) or _editable_install(top)
    while spec is not None:
        if spec.origin and spec.has_location:
            if not is_users_file(spec.origin) or not Path(spec.origin).is_file():
                return
            yield name, Path(spec.origin)
        if not rest or spec.submodule_search_locations is None:
            return
        # A namespace package would look itself up again in sys.path; `_path` is what was just found.
        inside = getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations)
        name, spec = f"{name}.{rest[0]}", PathFinder.find_spec(rest.pop(0), list(inside))


def _editable_install(name: str) -> ModuleSpec | None:
    finders = (finder for finder in sys.meta_path if "editable" in repr(finder).lower())
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
