"""A seeded campaign of faults on the real local stack: `make faults`.

feed       the machines: files through the API and the bucket, with resends, overwrites, copies and bad ones
reader     keeps checking that no file is seen in part
tripwires  the plant's own format, which stops a run at a chosen step
strikes    the faults
verdict    what must hold in the end, against an undisturbed run of the same files
campaign   puts these together
"""
