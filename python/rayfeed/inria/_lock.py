"""The lock for forks of the trainer that read their cameras from several threads."""

import threading

# One for all scenes, since making a camera changes the trainer's modules for a while.
LOCK = threading.RLock()
