"""Running a widget's cell again replaces the widget, and the new one takes up its work."""

from collections import Counter
from typing import Any
from weakref import WeakValueDictionary

from IPython import get_ipython
from ipywidgets import Widget

type Place = tuple[str, int] | None
"""A cell's id, and which of the widgets built by one run of that cell this is."""

_showing: "WeakValueDictionary[Place, Widget]" = WeakValueDictionary()
_built: Counter[str] = Counter()


def widget_at(place: Place) -> Any:
    """The latest widget that was built there, or None."""
    return _showing.get(place)


def take_place(widget: Widget, place: Place) -> None:
    if place is not None:
        if replaced := _showing.get(place):
            _forget_output(replaced)
        _showing[place] = widget


def make_one(new: object, old: object) -> None:
    """Give two estimators the same attributes for good.

    A cell that is run again builds a new estimator, while other cells still hold the old one. This
    way every name for either stands for the same work.
    """
    new.__dict__ = old.__dict__


def are_one(a: object, b: object) -> bool:
    return vars(a) is vars(b)


def _forget_output(widget: Widget) -> None:
    """IPython keeps each cell's result as `Out[n]` and `_n`, and with it all the widget's data."""
    shell: Any = get_ipython()
    outputs = shell.history_manager.output_hist if shell else {}
    for number in [number for number, shown in outputs.items() if shown is widget]:
        del outputs[number]
        shell.del_var(f"_{number}", by_name=True)


def this_place() -> Place:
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
