"""Running a widget's cell again replaces the widget, so that the old ones do not pile up."""

from collections import Counter
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from IPython import get_ipython
from ipywidgets import Widget

Place: TypeAlias = tuple[str, int] | None
"""A cell's id, and which of the widgets built by one run of that cell this is."""

_showing: "WeakValueDictionary[Place, Widget]" = WeakValueDictionary()
_built: Counter[str] = Counter()


def take_place(widget: Widget) -> Place:
    """Close the widget that the running cell built at this point the last time."""
    place = _this_place()
    if place is not None:
        if replaced := _showing.get(place):
            replaced.close()
            _forget_output(replaced)
        _showing[place] = widget
    return place


def _forget_output(widget: Widget) -> None:
    """IPython keeps each cell's result as `Out[n]` and `_n`, and with it all the widget's data."""
    shell: Any = get_ipython()
    outputs = shell.history_manager.output_hist if shell else {}
    for number in [number for number, shown in outputs.items() if shown is widget]:
        del outputs[number]
        shell.del_var(f"_{number}", by_name=True)


def _this_place() -> Place:
    """None where the host does not say which cell is running."""
    kernel: Any = getattr(get_ipython(), "kernel", None)
    request = kernel.get_parent() if hasattr(kernel, "get_parent") else {}
    metadata = request.get("metadata") or {}
    cell = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
    if not cell:
        return None
    run = request["header"]["msg_id"]
    if run not in _built:
        _built.clear()
    _built[run] += 1
    return cell, _built[run]
