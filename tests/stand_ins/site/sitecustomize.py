"""Python runs this at start-up under `stand_ins.environment`."""

import json
import os

try:
    import stand_ins

    installation = stand_ins.installed(stand_ins.Air(**json.loads(os.environ["STAND_IN_AIR"])))
    installation.__enter__()
except Exception as error:  # Python would carry on, and the test would reach a real driver
    print("the stand-ins did not install:", repr(error), flush=True)
    os._exit(1)
