"""The entry of the Python fork server, which runs inside the sandbox. With arguments, it starts an unconfined guest."""

import os
import sys

# Imported as a package, the guest's files take no top-level name that a plugin's own module could have.
sys.path[0] = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
if sys.argv[1:]:
    from guests.python.unconfined import serve_unconfined as serve
else:
    from guests.python.fork_server import serve_forks as serve

del sys.path[0]
serve()
