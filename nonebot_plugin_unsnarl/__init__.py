"""The NoneBot2 plugin under the name that the plugin store asks for."""

import importlib
import sys
from pathlib import Path

from unsnarl.plugin.nonebot_plugin import METADATA, load

__plugin_meta__ = METADATA

_folder = str(Path(__file__).parents[1])
if "__plugin__" in globals() or _folder in sys.path:
    load()
else:
    # NoneBot makes a plugin only of a module that is on `sys.path`, and in an editable install this one is not.
    sys.path.append(_folder)
    try:
        del sys.modules[__name__]
        importlib.import_module(__name__)
    finally:
        sys.path.remove(_folder)
