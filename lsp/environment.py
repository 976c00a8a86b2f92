"""The environment of a daemon, which serves every window and so must not be one shell's.

Other variables stay, because an endpoint's key may be in any of them. Uses only the standard
library.
"""

import os

# Variables with these prefixes are dropped: git's, the locale's, a project's tools', the shell's.
CALLERS_OWN = (
    *("GIT_", "LC_", "LANG", "VIRTUAL_ENV", "CONDA_", "DIRENV_", "OMP_", "TMPDIR"),
    *("PWD", "OLDPWD", "PYTHONIOENCODING", "PYTHONINSPECT", "PYTHONWARNINGS", "PYTHONOPTIMIZE"),
)
SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def for_daemon() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(CALLERS_OWN)}
    for name in kept.keys() & SEARCH_PATHS:  # a relative entry is in the caller's project
        kept[name] = os.pathsep.join(filter(os.path.isabs, kept[name].split(os.pathsep)))
    for name in filter(kept.get, CERTIFICATES):
        kept[name] = os.path.abspath(kept[name])
    return kept | {"PYTHONUTF8": "1"}
