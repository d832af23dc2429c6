"""With this folder on PYTHONPATH, each Python process starts without the safeguard that is named.

That reaches the drill's workers too, which inherit the variables whose names begin with PYTHON.
"""

import os

from tests.support.safeguards import SAFEGUARDS

SAFEGUARDS[os.environ["PYTHON_WITHOUT_SAFEGUARD"]].remove()
