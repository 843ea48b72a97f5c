"""What a defence costs a link that is built from GNU Radio's own blocks, as the tutorials build it.

`stock_links` lists the links for a modulation, and `measure_link` gives one row of results.
"""

from .links import StockLink, stock_links
from .measures import measure_link, measure_modulation

__all__ = ["StockLink", "measure_link", "measure_modulation", "stock_links"]
