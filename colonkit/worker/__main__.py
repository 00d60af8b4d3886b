"""`python -m colonkit.worker FOLDER [MODULE ...]`. FOLDER is private to this worker, and is removed when it ends."""

import sys
from pathlib import Path

from colonkit.startup import postpone_numpy_tools, reuse_freed_memory
from colonkit.worker.server import Server
from colonkit.worker.session import Session

reuse_freed_memory()
postpone_numpy_tools()
Server(Path(sys.argv[1])).serve(Session().perform, needed=sys.argv[2:])
