"""Secrets are kept out by file name and by content."""

import posixpath
import re

# Raise it whenever more is recognised: indexed files are then looked at again.
EDITION = 2
KEY_HEAD = 400  # characters, within which a key's data starts

_NAMES = re.compile(
    r"\.env(\..*)?|.*\.env|\.envrc|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|credentials(\.json)?|secrets?\.(json|ya?ml|toml)"
    r"|.*\.(pem|key|p12|pfx|jks|keystore|ppk|tfstate|tfvars|kdbx)|_netrc|\.dockercfg|\.s3cfg|kubeconfig",
    re.IGNORECASE,
)
_PLACES = re.compile(r"(?:^|/)(?:\.ssh/|\.gnupg/|\.aws/|\.kube/config$|\.docker/config\.json$)")
# The body runs to the next marker, so that headers, comment signs and quotes do not end it.
_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:[^-]|-(?!----))*+")
_KEY_DATA = re.compile(r"[A-Za-z0-9+/]{24,}+=*+(?:[\s\"',+#/*>]|\\[nr])*+[A-Za-z0-9+/=]*+")
# A value of no known shape counts if it looks random and stands where a secret would.
_VALUE = re.compile(r"""[=:][ \t>]{0,4}["'`]?([\w+/=.~-]{16,400}+)(?=["'`\n]|$)""")
_SECRET_NAME = re.compile(
    r"(?:secret|token|passw(?:or)?d|(?:api|access|auth|secret|private)[_-]?key)"
    r"""(?:["'\]]{0,2}|: \w+)\s{0,8}:?$""",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"\d[A-Za-z]|[A-Za-z]\d")
_PASSWORD = re.compile(r"://[\w.%-]{0,64}+:([^\s/@{}$<>\"']{8,200}+)@")
# Each starts with a literal, which lets `re` skip ahead; as one alternation they are far slower.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"A(?:KIA|SIA)[0-9A-Z]{16}\b",
        r"AIza[\w-]{35}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{30,}",
        r"glpat-[\w-]{20,}",
        r"hf_[A-Za-z0-9]{30,}",
        r"npm_[A-Za-z0-9]{30,}",
        r"pypi-AgE[\w-]{40,}",
        r"SG\.[\w-]{20,24}+\.[\w-]{40,}",
        r"hooks\.slack\.com/services/[\w/]{30,}",
        r"sk(?<!\wsk)(?:-[\w-]{32,}|_live_\w{16,})",
        r"xox[abeprs]-[\w-]{20,}",
        r"eyJ(?<!\weyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",
    )
]


def is_secret_file(path: str) -> bool:
    return _NAMES.fullmatch(posixpath.basename(path)) is not None or bool(_PLACES.search(path))


def redact(text: str) -> str:
    """`text` without its recognisable keys and tokens. Line numbers do not change."""
    text = without_keys(text)
    for pattern in _TOKENS:
        text = pattern.sub("", text)
    return _PASSWORD.sub(_cut_password, _VALUE.sub(_cut_value, text))


def without_keys(text: str) -> str:
    """Private keys are the only secrets that span lines, and so need the whole text to be seen."""
    return _KEY.sub(_cut_key, text)


def _cut_key(match: re.Match[str]) -> str:
    data = list(_KEY_DATA.finditer(match[0]))
    if not data or data[0].start() > KEY_HEAD:
        return match[0]  # code that only mentions the marker
    end = len(match[0]) if match.string.startswith("-----END", match.end()) else data[-1].end()
    return "\n" * match[0].count("\n", 0, end) + match[0][end:]


def _cut_value(match: re.Match[str]) -> str:
    before = match.string[max(0, match.start() - 40) : match.start()]
    is_secret = len(_RANDOM.findall(match[1])) > 1 and _SECRET_NAME.search(before)
    return match[0].removesuffix(match[1]) if is_secret else match[0]


def _cut_password(match: re.Match[str]) -> str:
    return match[0].replace(f":{match[1]}@", ":@") if _RANDOM.search(match[1]) else match[0]
