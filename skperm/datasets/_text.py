"""Read lines of text from a plain or gzip file, and normalize text."""

import gzip
import os
import unicodedata
import zlib

# How spreadsheets, databases, R and pandas write a missing value.
MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A"}


def read_lines(path: str | os.PathLike[str], encoding: str) -> list[str]:
    """Return the normalized lines of the file `path`, decompressed if its name ends in ".gz"."""
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            text = file.read()
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text ({error}). Pass its encoding, such as "
            "encoding='cp1252' or encoding='utf-16'. The name of a gzip file must end in .gz."
        ) from error
    except LookupError as error:
        raise ValueError(f"encoding={encoding!r} is not a known encoding of text.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is cut off, corrupt, or not gzip ({error}).") from error
    if "\0" in text:
        raise ValueError(f"{path} has NUL characters. If it is UTF-16, pass encoding='utf-16'.")
    # Markdown's code fences become blank lines, so that the line numbers stay.
    return ["" if line.startswith("```") else line for line in normalize_text(text).split("\n")]


def normalize_text(text: str) -> str:
    """Return `text` in Unicode NFC with no-break spaces replaced, so equivalent names match."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")
