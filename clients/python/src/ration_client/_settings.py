"""Where the server is, and how to prove oneself to it."""

from __future__ import annotations

import math
import os
import re
import ssl
from pathlib import Path
from typing import Union
from urllib.parse import quote, urlsplit

Authorities = Union[str, "os.PathLike[str]", None]  # PEM, or its file

DEFAULT_URL = "http://127.0.0.1:7429"
DEFAULT_TIMEOUT_S = 0.5


def _read_token(token: str | None) -> str:
    if token is None:
        token = os.environ.get("RATION_TOKEN", "")
        if not token and (file := os.environ.get("RATION_TOKEN_FILE")):
            token = Path(file).read_text("utf-8-sig")
    if not re.fullmatch(r"[!-~]*", token.strip()):
        raise ValueError("Ration's token must be ASCII characters, with no space")
    return token.strip()


def _tls_context(ca: Authorities) -> ssl.SSLContext:
    ca = os.fspath(ca) if ca else os.environ.get("RATION_CA_FILE", "")
    if "-----BEGIN" in ca:
        return ssl.create_default_context(cadata=ca)
    try:
        return ssl.create_default_context(cafile=ca or None)
    except OSError as error:
        raise ValueError(f"cannot read certificates from {ca}: {error}") from error


class Settings:
    """What is not given comes from the variables that `ration check` reads."""

    def __init__(self, url: str | None, token: str | None, timeout_s: float,
                 ca: Authorities) -> None:
        if not 0 < timeout_s < math.inf:
            raise ValueError("timeout must be a number of seconds above 0")
        self.timeout_s = timeout_s
        self.url = (url or os.environ.get("RATION_SERVER") or DEFAULT_URL).strip()
        self.socket_path = self.url[len("unix:"):] if self.url.startswith("unix:") else ""

        parts = urlsplit("http://localhost" if self.socket_path else self.url)
        if (parts.scheme not in ("http", "https") or not parts.hostname or parts.query
                or not re.fullmatch(r"[\w.:%\[\]-]+", parts.netloc, re.ASCII)):
            # It is not quoted, as it may hold a password.
            raise ValueError("Ration's URL must be http://HOST:PORT, https://HOST:PORT or "
                             "unix:PATH, with no user, password or query")
        self.tls = _tls_context(ca) if parts.scheme == "https" else None
        self.host = parts.hostname
        self.port = parts.port or (443 if self.tls else 80)
        self.path_prefix = quote(parts.path.rstrip("/"), safe="/%")

        token = _read_token(token)
        self.header_lines = f"Host: {parts.netloc}\r\n" + (
            f"Ration-Token: {token}\r\n" if token else "")
