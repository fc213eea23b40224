"""Cross-modal LSTMs, fair baselines and heartbeat rankers on Keras 3.

Each name in `__init__.pyi` is imported when it is first used, and Keras only with a network.
"""

import lazy_loader

from zoo import forks as forks  # it has to be listening before any fork

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
