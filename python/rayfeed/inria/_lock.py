"""A fork may read its cameras from several threads, which then take turns."""

import threading

# One for all scenes, since making a camera changes the trainer's modules for a while.
LOCK = threading.RLock()
