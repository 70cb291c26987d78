"""The tests of Python's frames, in the interpreters that scripts/install-pythons adds."""

import unittest

import python_test
from ctl_case import BUILD, require


class Python310(python_test.Debian):
    version = "3.10"

    @classmethod
    def interpreter(cls):
        return BUILD / "pythons" / cls.version / "bin/python"


class Python312(Python310):
    version = "3.12"


class Python313(Python310):
    version = "3.13"


class Python314(Python310):
    version = "3.14"


if __name__ == "__main__":
    for case in (Python310, *Python310.__subclasses__()):
        reason = f"needs Python {case.version}; run scripts/install-pythons"
        require(case.interpreter().exists(), reason)
    unittest.main(verbosity=2)
