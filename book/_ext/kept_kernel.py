"""A kernel that serves one page after another. Starting one, and importing torch, was a third of a build."""

from typing import Any

from myst_nb.core.execute.inline import ModifiedNotebookClient
from nbformat import NotebookNode

from bmem.course.kit.export import kernel_settings

# bmem is imported anew, so that a page needs all its own imports. Gymnasium would object to its ids again.
FORGET = """
import os, sys
os.chdir({folder!r})
for name in [name for name in sys.modules if name.partition(".")[0] in ("bmem", "gymnasium")]:
    del sys.modules[name]
if "matplotlib" in sys.modules:
    sys.modules["matplotlib"].rc_file_defaults()
get_ipython().reset()
"""


class KeptKernel:
    def __init__(self) -> None:
        self.last: ModifiedNotebookClient | None = None

    def client(self, notebook: NotebookNode, **options: Any) -> ModifiedNotebookClient:
        """For a new page: in an empty namespace, and in the folder that the options name."""
        client = ModifiedNotebookClient(notebook, config=kernel_settings(), **options)
        client.owns_km = False
        if self.last and self.last.nb.metadata.kernelspec.name == notebook.metadata.kernelspec.name:
            client.km, client.kc = self.last.km, self.last.kc
            code = FORGET.format(folder=options["resources"]["metadata"]["path"])
            reply = client.wait_for_reply(client.kc.execute(code, silent=True))["content"]
            if reply["status"] != "ok":
                raise RuntimeError(f"the kernel could not forget its last page: {reply['evalue']}")
        else:
            self.close()
        self.last = client
        return client

    def close(self) -> None:
        if self.last and self.last.km and self.last.km.has_kernel:
            self.last.kc.hb_channel.time_to_dead = 0.1  # Closing waits for the next heartbeat.
            self.last._cleanup_kernel()
        self.last = None
