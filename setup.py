"""Has pip refuse an unsupported machine at once, and not in some library's build."""

import runpy

from setuptools import setup

runpy.run_path("installer/support.py")["refuse_unsupported"]()
setup()
