"""Reads the paths in a diff's headers, as each version control system spells them."""

import re
from itertools import takewhile

_NO_FILE = "/dev/null"
_QUOTED_NAME = r'"(?:[^"\\]|\\.)*"'
# A date or a revision follows a tab, which pasting may have turned into spaces.
_LABEL = re.compile(
    r"\t.*| (?:\d{4}[-/]\d\d[-/]\d\d |\w{3} \w{3} +\d+ \d\d:).*"
    r"| \((?:revision \w+|date \d+|working copy|nonexistent)\)$"
)
# Git's own prefixes, and Bitbucket's.
_SIDE = re.compile(r"[abciow12]/|(?:src|dst)://")
_DEPOT = re.compile(r"^//[^/]+/|#\d+$")


def split_names(names: str) -> tuple[str, str]:
    """Splits the two names in git's header. They may have spaces, and are alike but in a rename."""
    names = names.strip()
    quoted = re.fullmatch(rf'({_QUOTED_NAME}|[^"]+) ({_QUOTED_NAME}|[^"]+)', names)
    if '"' in names and quoted:
        return quoted[1], quoted[2]
    middle = len(names) // 2
    if names[middle : middle + 1] != " " and " b/" in names:
        middle = names.index(" b/")
    elif names.count(" ") == 1:
        middle = names.index(" ")
    elif " " not in names:
        return "", ""
    return names[:middle], names[middle + 1 :]


def path_of(name: str) -> str:
    """Returns a name without its quoting, its date or revision, and Perforce's depot."""
    name = _LABEL.sub("", name).strip()
    if re.fullmatch(_QUOTED_NAME, name):
        escaped = name[1:-1].encode()
        return re.sub(rb"\\([0-3][0-7]{2}|.)", _unescaped, escaped).decode(errors="replace")
    if name.startswith("//"):
        return _DEPOT.sub("", name)
    return name.replace("\\", "/").removeprefix("./")


def paths_of(old_name: str, new_name: str) -> tuple[str, str]:
    """Returns a file's old and new path, without the folders that only tell the sides apart."""
    old, new = path_of(old_name), path_of(new_name)
    if _NO_FILE in (old, new):
        path = _without_side(new if old == _NO_FILE else old)
        return path, path
    if _SIDE.match(old) and _SIDE.match(new) and old[0] != new[0]:
        old, new = _without_side(old), _without_side(new)
    from_end = zip(reversed(old.split("/")), reversed(new.split("/")), strict=False)
    shared = [part for part, _ in takewhile(lambda parts: parts[0] == parts[1], from_end)]
    if shared:
        old = new = "/".join(reversed(shared))
    elif new.startswith(f"{old}."):  # A copy, such as pay.py.new.
        new = old
    return old, new


def _without_side(path: str) -> str:
    side = _SIDE.match(path)
    return path[side.end() :] if side else path


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) == 3:
        return bytes([int(escape[1], 8)])
    return {b"t": b"\t", b"n": b"\n"}.get(escape[1], escape[1])
