from support.samples import Sample

SAMPLES = [
    Sample("%ns: i32", "nvvm.nanosleep %ns", "nanosleep.u32"),
    Sample("", "nvvm.exit", "exit;"),
    Sample("", "nvvm.breakpoint", "brkpt;"),
    Sample("", "nvvm.pmevent id = 3", "pmevent.mask \t8;"),
    Sample("", "nvvm.pmevent id = 15", "pmevent.mask 0x8000;"),
    Sample("", "nvvm.pmevent mask = 3", "pmevent.mask \t3;"),
    Sample("", "nvvm.griddepcontrol wait", "griddepcontrol.wait"),
    Sample("", "nvvm.griddepcontrol launch_dependents", "griddepcontrol.launch_dependents"),
]
