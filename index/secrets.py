"""Secrets are kept out by file name and by content."""

import posixpath
import re

_NAMES = re.compile(
    r"\.env(\..*)?|.*\.env|\.envrc|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|credentials(\.json)?|secrets?\.(json|ya?ml|toml)"
    r"|.*\.(pem|key|p12|pfx|jks|keystore|ppk|tfstate|tfvars)",
    re.IGNORECASE,
)
# Each starts with a literal, which lets `re` skip ahead; as one alternation they are far slower.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\\n|[\w+/=\s\"']){40,}+",
        r"A(?:KIA|SIA)[0-9A-Z]{16}\b",
        r"AIza[\w-]{35}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{30,}",
        r"glpat-[\w-]{20,}",
        r"hf_[A-Za-z0-9]{30,}",
        r"npm_[A-Za-z0-9]{30,}",
        r"sk(?<!\wsk)(?:-[\w-]{32,}|_live_\w{16,})",
        r"xox[abeprs]-[\w-]{20,}",
        r"eyJ(?<!\weyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",
    )
]


def is_secret_file(path: str) -> bool:
    return _NAMES.fullmatch(posixpath.basename(path)) is not None


def redact(text: str) -> str:
    """`text` without its recognisable keys and tokens. Line numbers do not change."""
    for pattern in _TOKENS:
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    return text
