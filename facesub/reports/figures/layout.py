"""A program that reads a JSON list of Vega specifications, and prints each one's SVG as a line of JSON.

It runs apart from facesub because the JavaScript engine in vl-convert keeps a thread, which a fork would lose.
The engine also starts while facesub is still computing what to draw.
"""

import json
import signal
import sys

import vl_convert

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is for facesub to report
    vl_convert.vega_to_svg({})
    for spec in json.loads(sys.stdin.buffer.read() or "[]"):
        print(json.dumps(vl_convert.vega_to_svg(spec, allowed_base_urls=[])), flush=True)
