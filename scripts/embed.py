"""Turns a kernel into a C array, so that the installed library needs no data files.

Each `#include "path"` under the kernel root is replaced by that file the first time, whatever
#if surrounds it, and dropped after that. #line keeps the compiler's messages pointing at the files.
`#instantiate "path"...` repeats files that are already included, for each member of
cl/lib/members.cl after the first. Their functions and types get its number, as in `turn_item_1`.
The first line is a digest of the code, which stands for it in caches. Comments and layout do not
change it, so editing them costs no user their tuning.
"""

import hashlib
import re
import sys
from pathlib import Path

DIRECTIVE = re.compile(r'\s*#\s*(include|instantiate)((?:\s+"[^"]+")+)')
MEMBERS = 3
DEFINED = re.compile(r"^(?:INLINE|static) [^(]*?(\w+)\(|^(?:}|typedef .*) (\w+);", re.MULTILINE)
BYTES_PER_LINE = 32
LITERAL = r'"(?:\\.|[^"\\\n])*"' + r"|'(?:\\.|[^'\\\n])*'"
COMMENT = re.compile(rf"({LITERAL})|/\*.*?\*/|//[^\n]*", re.DOTALL)
WORD = re.compile(rf"(?:{LITERAL}|\S)+")


def instantiate(root: Path, paths: list[Path], seen: list[Path]) -> list[str]:
    template = [line for path in paths for line in flatten(root, path, seen)]
    names = dict.fromkeys("".join(groups) for groups in DEFINED.findall("\n".join(template)))
    lines = []
    for member in range(1, MEMBERS):
        lines += [f"#if MEMBERS > {member}", "#undef MEMBER", f"#define MEMBER {member}"]
        lines += [f"#define {name} {name}_{member}" for name in names] + template
        lines += [f"#undef {name}" for name in names] + ["#endif"]
    return lines


def flatten(root: Path, path: Path, seen: list[Path]) -> list[str]:
    seen.append(path)
    name = path.relative_to(root).as_posix()
    lines = [f'#line 1 "{name}"']
    numbered = enumerate(path.read_text().splitlines(), start=1)
    for number, line in numbered:
        while line.startswith("#instantiate") and line.endswith("\\"):
            number, rest = next(numbered)
            line = line[:-1] + rest
        match = DIRECTIVE.match(line)
        if not match:
            lines.append(line)
            continue
        paths = [root / quoted for quoted in match[2].split('"')[1::2]]
        for named in paths:
            if not named.is_file():
                sys.exit(f"{path}:{number}: there is no {named.relative_to(root)} under {root}")
        if match[1] == "instantiate":
            lines += instantiate(root, paths, seen)
        elif paths[0] not in seen:
            lines += flatten(root, paths[0], seen)
        lines.append(f'#line {number + 1} "{name}"')
    return lines


def digest(text: str) -> str:
    code = COMMENT.sub(lambda match: match[1] or " ", text.replace("\\\n", ""))
    words = []
    for line in code.splitlines():
        if not line.startswith("#line "):
            words += WORD.findall(line) + ["\n"] * line.lstrip().startswith("#")
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:32]


def c_array(name: str, text: str) -> str:
    # Numbers, because ISO C limits the length of a string literal.
    data = text.encode("ascii") + b"\0"
    rows = (data[at : at + BYTES_PER_LINE] for at in range(0, len(data), BYTES_PER_LINE))
    body = ",\n".join(",".join(map(str, row)) for row in rows)
    return f"const char {name}[] = {{\n{body}}};\n"


def main(root: str, kernel: str, name: str, output: str, depfile: str) -> None:
    seen: list[Path] = []
    lines = flatten(Path(root).resolve(), Path(kernel).resolve(), seen)
    text = "\n".join(lines) + "\n"
    Path(output).write_text(c_array(name, f"/* digest {digest(text)} */\n{text}"))
    paths = " ".join(str(path).replace(" ", "\\ ") for path in seen)
    Path(depfile).write_text(f"{output}: {paths}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
