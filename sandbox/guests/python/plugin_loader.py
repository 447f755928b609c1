"""Imports a plugin's modules as `python controller.py` would, and also allows relative imports among them."""

import builtins
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from types import CodeType, ModuleType
from typing import Any

from . import armlock
from .random_state import use_library_stream

PACKAGE_NAME = "_plugin"


def load_plugin(directory: str, entry: str, on_library_import: Callable[[str], None]) -> ModuleType:
    """Executes the file `entry` of `directory`. `on_library_import` gets each installed module that has to be loaded."""
    entry_name = os.path.splitext(entry)[0]
    _unload_shadowed_modules(directory, entry)
    sys.path.insert(0, directory)
    sys.meta_path[sys.meta_path.index(PathFinder)] = _PluginFinder(directory, on_library_import)
    sys.modules["armlock"] = armlock
    builtins.__import__ = _create_import_function(directory)

    # A single file may have any name, even random.py, and can still import the library of that name.
    name = "controller" if entry_name in sys.modules or "." in entry_name else entry_name
    loader = _PluginLoader(name, os.path.join(directory, entry), entry)
    spec = spec_from_loader(name, loader)
    assert spec
    # A pickle that a script wrote looks for its classes in __main__.
    module = sys.modules[name] = sys.modules["__main__"] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _unload_shadowed_modules(directory: str, entry: str) -> None:
    """Makes the plugin's own modules take precedence over those of the same name that the fork server has imported."""
    for file in os.listdir(directory):
        name, extension = os.path.splitext(file)
        if file == entry or name not in sys.modules:
            continue
        is_module = extension == ".py" or os.path.isfile(os.path.join(directory, file, "__init__.py"))
        if is_module and getattr(sys.modules[name].__spec__, "origin", None) not in ("built-in", "frozen"):
            for loaded_name in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded_name]


def _create_import_function(directory: str) -> Any:
    """Returns an `__import__` that treats the plugin's directory as the package above its top-level modules."""
    original_import = builtins.__import__
    package = sys.modules[PACKAGE_NAME] = ModuleType(PACKAGE_NAME)
    package.__path__ = [directory]

    def qualify_name(name: str) -> str:
        """Returns the absolute name of a relative import. No file can take the name of a built-in module, such as io."""
        top_name = name.partition(".")[0]
        is_built_in = top_name in sys.builtin_module_names or FrozenImporter.find_spec(top_name)
        return f"{PACKAGE_NAME}.{name}" if is_built_in else name

    def import_module(
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if level > 0 and globals and str(globals.get("__file__")).startswith(directory + os.sep):
            package_depth = os.path.relpath(globals["__file__"], directory).count(os.sep)
            if level == package_depth + 1:
                if name:
                    return original_import(qualify_name(name), globals, locals, fromlist)
                for each in fromlist or ():
                    original_import(qualify_name(each))
                    setattr(package, each, sys.modules[qualify_name(each)])
                return package
        return original_import(name, globals, locals, fromlist, level)

    return import_module


class _PluginLoader(SourceFileLoader):
    """Compiles a file under its path relative to the plugin's directory, which is how its author knows it."""

    def __init__(self, fullname: str, path: str, relative_path: str) -> None:
        super().__init__(fullname, path)
        self._relative_path = relative_path

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        # Python's own message names no file.
        if b"\0" in source:
            raise SyntaxError("it has null bytes: save it as UTF-8", (self._relative_path, 1, 1, ""))
        return compile(source, self._relative_path, "exec", dont_inherit=True)


class _LibraryLoader(SourceFileLoader):
    """Loads an installed module that the fork server has not imported."""

    is_loading = False

    def __init__(self, fullname: str, path: str, on_import: Callable[[str], None]) -> None:
        super().__init__(fullname, path)
        self._on_import = on_import

    def exec_module(self, module: ModuleType) -> None:
        if _LibraryLoader.is_loading:
            return super().exec_module(module)
        self._on_import(self.name)
        _LibraryLoader.is_loading = True
        try:
            with use_library_stream():
                super().exec_module(module)
        finally:
            _LibraryLoader.is_loading = False


class _PluginFinder(PathFinder):
    def __init__(self, directory: str, on_library_import: Callable[[str], None]) -> None:
        self._prefix = directory + os.sep
        self._on_library_import = on_library_import

    def find_spec(  # type: ignore[override]
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path, target)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            origin = os.path.abspath(spec.origin)
            if origin.startswith(self._prefix):
                spec.loader = _PluginLoader(fullname, origin, origin.removeprefix(self._prefix))
            else:
                spec.loader = _LibraryLoader(fullname, origin, self._on_library_import)
        return spec
