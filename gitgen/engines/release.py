"""Old names."""  # FORWARD

from gitgen.engines.definition import unrecorded
from gitgen.picking.release import Release, load

__all__ = ["Release", "load", "unrecorded"]
