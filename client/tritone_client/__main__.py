"""`python -m tritone_client` is `python -m tritone`, which is installed with this package."""

import runpy

if __name__ == "__main__":
    runpy.run_module("tritone", run_name="__main__")
