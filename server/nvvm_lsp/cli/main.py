"""The `nvvm-lsp` command. Each subcommand is imported when it runs, so `check` loads neither pygls nor LLVM."""

from __future__ import annotations

import argparse
import io
import os
import sys
from importlib import import_module
from pathlib import Path

from nvvm_lsp import __version__
from nvvm_lsp.cli.status import FAILURE, UsageError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nvvm-lsp", description="Check, complete and compile MLIR for NVIDIA GPUs.")
    parser.add_argument("--version", action="version", version=f"nvvm-lsp {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    settings = argparse.ArgumentParser(add_help=False)
    settings.add_argument("--target", metavar="CHIP", help="such as sm_90a; comes before any target in the file")
    settings.add_argument("--ptx-version", metavar="VERSION", help="such as 8.3 (default: the oldest that suffices)")
    settings.add_argument("--mlir-version", metavar="RELEASE", help="the MLIR release to follow (default: 22)")

    serve = commands.add_parser("serve", help="run the language server")
    serve.add_argument("--stdio", action="store_true", help="talk over standard input and output (the default)")
    serve.add_argument("--log-file", type=Path, metavar="FILE", help="write the log here, not to standard error")

    check = commands.add_parser("check", parents=[settings], help="report the errors in files")
    check.add_argument("paths", nargs="*", metavar="PATH", help="files, folders, or - for standard input (default: .)")
    check.add_argument("--output-format", choices=("full", "json"), default="full")
    check.add_argument("--fix", action="store_true", help="apply the fixes, then report what is left")

    lower = commands.add_parser("lower", parents=[settings], help="compile a file's device code")
    lower.add_argument("path", metavar="FILE", help="or - for standard input")
    lower.add_argument("--emit", choices=("llvm", "ptx", "cubin"), default="ptx")
    lower.add_argument("--function", metavar="NAME", help="only this function and what it uses")
    lower.add_argument("--bare-pointers", action="store_true", help="pass each memref to a kernel as one pointer")
    lower.add_argument(
        "--no-resources", dest="resources", action="store_false", help="do not run ptxas to count registers"
    )
    lower.add_argument("-O", dest="level", type=int, choices=range(4), help="default: 3 for PTX, none for LLVM IR")
    lower.add_argument("-o", dest="output", type=Path, metavar="OUT", help="write here, not to standard output")

    format_ = commands.add_parser("format", help="tidy indentation and spacing")
    format_.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders, or - for standard input (default: .)"
    )
    format_.add_argument("--check", action="store_true", help="change nothing; list the files that would change")

    explain = commands.add_parser("explain", help="show the manual of a rule or an op")
    explain.add_argument("topic", metavar="RULE|OP", help="such as mlir/vote-result-type or nvvm.vote.sync")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status: int = import_module(f"nvvm_lsp.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        print(f"error: nvvm-lsp failed, which is a bug: {type(error).__name__}: {error}", file=sys.stderr)
    else:
        return status
    return FAILURE
