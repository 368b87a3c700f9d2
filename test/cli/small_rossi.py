"""small_rossi.py BUILD ARGUMENT...: `rossi` for manual.py, with small counts and stand-in GPUs."""

import os
import sys

MOST = {
    "--events": 12,
    "--simulate": 12,
    "--signal-events": 12,
    "--repeat": 1,
    "--streams": 2,
    "--memory": 64,
}

build, *arguments = sys.argv[1:]
if arguments[0] in ("simulate", "demo") and not {"--events", "--hepmc"} & set(arguments):
    arguments += ["--events", "N"]
if "--simulate" in arguments and "--signal-events" not in arguments:
    arguments += ["--signal-events", "N"]

if {"cuda", "hip"} & set(",".join(arguments).split(",")):
    MOST["--events"] = 1
    os.environ["ROSSI_HOME"] = os.environ["STAND_IN_HOME"]
    for vendor in ("cuda", "hip"):
        os.environ[f"ROSSI_{vendor.upper()}_DRIVER"] = f"{build}/test/stand_in/{vendor}.so"

for at, (option, value) in enumerate(zip(arguments, arguments[1:]), 1):
    if option in MOST:
        arguments[at] = str(min(int(value), MOST[option]) if value.isdigit() else MOST[option])
    elif option == "--budget":  # so few events cannot show that a rate is low
        arguments[at] = "30000"
os.execv(f"{build}/rossi", ["rossi", *arguments])
