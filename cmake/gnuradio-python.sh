#!/bin/sh
# Prints the path of the first Python that imports GNU Radio, which need not be first on PATH.
for python in python3 "$(gnuradio-config-info --prefix 2>/dev/null)/bin/python3" /usr/bin/python3; do
    "$python" -c 'import sys; from gnuradio import gr; print(sys.executable)' 2>/dev/null && exit
done
exit 1
