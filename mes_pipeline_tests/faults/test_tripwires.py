"""A renamed step would otherwise show only as a campaign that waits in vain."""

import subprocess
import sys


def test_every_tripwire_has_its_step():
    wire = "from mes_pipeline_tests.faults import tripwires; tripwires._wire_a_run(); tripwires._wire_the_api()"
    done = subprocess.run([sys.executable, "-c", wire], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
