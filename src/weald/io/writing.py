"""Writing files: whole or not at all, and never over an input."""

import mimetypes
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

_MOST_LINKS = 40  # as in Linux


@contextmanager
def atomic_write(destination: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the destination's place only if the block ends well."""
    path = Path(destination).expanduser()
    with naming_failures(repr(os.fspath(destination))):
        if (descriptor := _descriptor_of(path)) is not None:  # the shell has chosen whether to append
            with os.fdopen(os.dup(descriptor), "wb") as file:
                yield file
        elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with _create(path, "wb", destination) as file:
                yield file
        else:
            with _replacing(_real(path), destination) as file:
                yield file


@contextmanager
def naming_failures(output: str) -> Iterator[None]:
    """The system's message for a full disk does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {output}: {error.strerror or error}.") from error


@contextmanager
def _replacing(path: Path, destination: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    draft = _draft_of(path)
    try:
        with _create(draft, "xb", destination) as file:
            if path.exists():
                _copy_owner(path, draft)
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def _copy_owner(old: Path, new: Path) -> None:
    """Only root may give a file away, but a member of its group may keep the group."""
    status = old.stat()
    for user, group in ((-1, status.st_gid), (status.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, user, group)


def _descriptor_of(path: Path) -> int | None:
    """The open file of this process that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and _real(path.parent) == _real(Path("/dev/fd")):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _create(path: Path, mode: Literal["wb", "xb"], destination: str | os.PathLike[str]) -> BinaryIO:
    try:
        return path.open(mode)
    except OSError as error:
        raise ValueError(f"Cannot write {os.fspath(destination)!r}: {error.strerror}.") from error


def check_destinations(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse, before the work is done, an output that could not be written or that is another file of the same run."""
    for position, output in enumerate(outputs):
        path = Path(output).expanduser()
        if path.is_dir() or output.endswith(os.sep) or output == "-":
            raise ValueError(f"Cannot write {output!r}: it must name a file.")
        if path.exists() and not path.is_file():
            continue
        for other in [*inputs, *outputs[:position]]:
            if _is_same_file(path, other):
                raise ValueError(f"The output {output!r} would overwrite {other!r}. Choose another name.")
            if other in inputs and _real(path).is_relative_to(_real(Path(other).expanduser())):
                raise ValueError(f"The output {output!r} would become part of the table {other!r}. Put it elsewhere.")
        if _descriptor_of(path) is not None:
            continue
        if path.exists() and not os.access(path, os.W_OK):
            raise ValueError(f"Cannot write {output!r}: it is read-only.")
        trial = _draft_of(path)
        _create(trial, "xb", output).close()
        trial.unlink()


def check_page_name(path: str | os.PathLike[str]) -> None:
    """A page under the name of a PDF, say, would not open."""
    if mimetypes.MimeTypes().guess_type(Path(path).name)[0] not in (None, "text/html"):
        raise ValueError(f"The report is an HTML page, so it cannot be {os.fspath(path)!r}. End the name in .html.")


def _is_same_file(path: Path, other: str) -> bool:
    """By any link, and through standard input too."""
    twin = Path("/dev/stdin" if other == "-" else other).expanduser()
    return path.samefile(twin) if path.exists() and twin.exists() else _real(path) == _real(twin)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError at a loop of links


def _draft_of(path: Path) -> Path:
    return _real(path).with_name(f".{secrets.token_hex(8)}.part")
