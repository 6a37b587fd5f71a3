"""A stand-in for a widget's view that speaks the real message format."""

from idml_widget.widgets.bridge import wire


class Refused(Exception):
    """The widget answered with an error, as the view would show it."""


class View:
    def __init__(self, widget):
        self.widget, self.messages, self.have, self.state = widget, [], {}, {}
        widget.send = lambda content, buffers=None: self.messages.append((content, buffers))

    def call(self, name, /, **args):
        self.messages.clear()
        request = wire.encode({"name": name, "args": args})
        content = {"tag": "test", "last": True, "changes": False}
        self.widget._handle_custom_msg(content, [memoryview(request)])
        reply = wire.decode(b"".join(buffers[0] for _, buffers in self.messages if buffers))
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["result"]

    def sync(self):
        """Bring `state` up to date, and return the names of the sections that were sent."""
        reply = self.call("sync", have=self.have)
        self.state["progress"] = reply["progress"]
        for name, section in reply["sections"].items():
            self.have[name], self.state[name] = section["version"], section["value"]
        return set(reply["sections"])

    def settled(self):
        """What the view shows once background work has ended."""
        self.widget.wait()
        self.sync()
        return self.state
