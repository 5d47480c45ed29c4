"""Picks the command, and turns a user's mistake into a message and exit status 2.

A command is a module of this package with `main(arguments: list[str]) -> int`. It is imported only
when it is asked for, so that the light commands never wait for torch.
"""

import atexit
import errno
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from zoo import __version__
from zoo.cli.display import showing_progress
from zoo.cli.messages import say
from zoo.errors import UserError, unknown
from zoo.system.processes import find_modules_here, keeping_interrupts
from zoo.system.worker import allow_forks

COMMANDS = {
    "predict": "Estimate a kernel's time on each device, and say what limits it",
    "tune": "Rank a kernel's macros and work-group sizes, without running them",
    "compare": "Estimate whether an edit made a kernel faster",
    "inspect": "Show a kernel's representation",
    "coarsen": "Rewrite a kernel so that each work-item does the work of several",
    "evaluate": "Score a checkpoint on all rows of a data set",
    "report": "Compare the results in one or more folders",
    "checkpoints": "List, pull and export pretrained models",
    "measure": "Time kernels on the local OpenCL devices",
    "devices": "List device profiles, or calibrate this machine's devices",
    "pretrain": "Learn inst2vec's statement vectors from a folder of kernels",
    "dashboard": "Build the W&B workspace",
}

_NAME_CLASSES = ("--class", "--config-dir", "-cd")
_REMEDIES = {
    errno.EACCES: "Check its permissions, and those of the folders above it.",
    errno.ENAMETOOLONG: "Use a shorter name.",
    errno.ENOSPC: "Free some space, and run the command again.",
}


def _usage() -> str:
    commands = "\n".join(f"  {name:<12} {purpose}" for name, purpose in COMMANDS.items())
    return f"""\
usage: zoo COMMAND [ARGUMENT...]     zoo COMMAND --help has the details
       zoo KEY=VALUE... [-m]         train and cross-validate; -m sweeps over lists and ranges

commands:
{commands}

examples:
  zoo predict gemm.cl --global 4096x4096 --arg n=4096 --devices rtx4090,i9-13900k
  zoo task=devmap model=ggnn_cdfg,aux_only -m seed=0-9
  zoo train --help                   lists the keys and their values"""


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_usage())
        return 0
    first = arguments[0]
    if first == "--version":
        print(f"kernel-zoo {__version__}")
        return 0
    if first in COMMANDS or first == "train":
        command, arguments = first, arguments[1:]
    elif "=" in first or first.startswith(("-", "~")):
        command = "train"
    else:
        raise unknown("command", first, [*COMMANDS, "train"])
    # Only where a user names their own classes: a folder of kernels is not trusted with imports.
    if command == "train" or any(word.partition("=")[0] in _NAME_CLASSES for word in arguments):
        find_modules_here()
    with keeping_interrupts(), showing_progress():
        status: int = importlib.import_module(f"zoo.cli.{command}").main(arguments)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs `zoo`, and returns its exit status."""
    if arguments is None:  # The process is ours, and no caller's.
        allow_forks()
        if sys.argv[1:2] in (["predict"], ["compare"]):
            # Most of its time is imports, which leave no garbage for the collector to find.
            gc.set_threshold(50_000)
            atexit.register(gc.freeze)
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except UserError as error:
        say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    except BrokenPipeError:
        # Python flushes standard output once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        name = f"Cannot use {error.filename}: " if error.filename else ""
        remedy = _REMEDIES.get(error.errno or 0, "")
        say(f"error: {name}{error.strerror or error}. {remedy}".rstrip())
        return 2
