"""Old names."""  # FORWARD

import re

from gitgen.manifests.chart import Chart, around, chart_path
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.helm import program as helm

__all__ = ["RANDOM_FUNCTIONS", "Chart", "around", "chart_path", "get", "helm", "local_chart"]
RANDOM_FUNCTIONS = re.compile(r"\b(rand[A-Z]\w*|uuidv4|now|shuffle)\b")
get = Checkout.chart
local_chart = Checkout.local_chart
